// What the rest of the library needs from abi.cc, which is compiled once for each library.
#pragma once

namespace relite::lite {

// True in liblite_shared.so.
extern const bool kServesPython;

}  // namespace relite::lite
