// Pictures as model inputs.
#pragma once

#include <vector>

#include "cli/image/image.h"
#include "cli/tensor.h"

namespace relite::cli {

// A batch of one in the layout and size of `declared`; a free height or width keeps the image's.
// Floats are (value in 0..1 - mean) / deviation, each list being empty, one number or one per
// channel. Bytes are 0..255.
Tensor ImageToTensor(const Image& image, DLDataType dtype, const Shape& declared,
                     const std::vector<double>& mean, const std::vector<double>& deviation);

}  // namespace relite::cli
