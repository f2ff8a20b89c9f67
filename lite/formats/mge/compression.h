// MegEngine Lite's compressed weights, of which the file itself gives no sign.
#pragma once

#include <vector>

#include "lite/formats/mge/dump.h"

namespace relite::mge {

// Points each stored value at its plain bytes, some of which the result holds.
[[nodiscard]] std::vector<std::vector<float>> Decompress(Dump& dump);

}  // namespace relite::mge
