// The parser LITE_default.
#pragma once

#include <string_view>

#include "c_api/lite/pack/pack.h"

namespace relite::pack {

Info ParseInfo(std::string_view json, const std::string& model_name);

}  // namespace relite::pack
