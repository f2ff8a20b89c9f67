// Changes the size of a picture.
#pragma once

#include "cli/image/image.h"

namespace relite::cli {

enum class Filter { kBicubic, kBilinear };

struct Size {
  int64_t height;
  int64_t width;
};

// Scales the picture to `scaled`, and returns the centre of that, whose size `kept` is no larger.
// The filter is widened when shrinking, so that fine detail does not alias.
Image Resize(const Image& image, Size scaled, Size kept, Filter filter);

}  // namespace relite::cli
