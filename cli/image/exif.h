// The orientation that cameras record instead of turning the pixels.
#pragma once

#include <string_view>

#include "cli/image/image.h"

namespace relite::cli {

// `exif` starts at its TIFF header. If it is empty or damaged, the image stays as it is.
Image TurnUpright(Image image, std::string_view exif);

}  // namespace relite::cli
