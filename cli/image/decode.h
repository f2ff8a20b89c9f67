// Image files to upright pictures. Alpha, gamma and colour profiles are ignored, as they are by
// the libraries that load training data.
#pragma once

#include <string_view>

#include "cli/image/image.h"

namespace relite::cli {

inline bool IsPng(std::string_view bytes) { return bytes.starts_with("\x89PNG"); }
inline bool IsJpeg(std::string_view bytes) { return bytes.starts_with("\xFF\xD8\xFF"); }

Image DecodePng(std::string_view bytes);
Image DecodeJpeg(std::string_view bytes);

}  // namespace relite::cli
