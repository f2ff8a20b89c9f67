// The ciphers that MegEngine Lite has built in.
#pragma once

#include "c_api/lite/pack/pack.h"

namespace relite::pack {

std::vector<uint8_t> DecryptAes(Bytes encrypted, Bytes key);
std::vector<uint8_t> DefaultAesKey();

// Neither form stores the plain length, so up to 7 zeros follow the result.
std::vector<uint8_t> DecryptRc4(Bytes encrypted, Bytes key);
std::vector<uint8_t> DecryptSimpleRc4(Bytes encrypted, Bytes key);
std::vector<uint8_t> DefaultRc4Key();

}  // namespace relite::pack
