// Changes the size of a picture.
#pragma once

#include "cli/image/image.h"

namespace relite::cli {

// Bicubic, with the filter widened when shrinking so that fine detail does not alias.
Image Resize(const Image& image, int64_t height, int64_t width);

}  // namespace relite::cli
