// Pictures as model inputs.
#pragma once

#include <vector>

#include "cli/image/resize.h"
#include "cli/tensor.h"

namespace relite::cli {

struct ImageOptions {
  // The picture keeps its proportions if either is set, and the input takes its centre.
  bool crop = false;         // Scales it until it just covers the input.
  int64_t shorter_side = 0;  // Scales it until its shorter side is this long.
  Filter filter = Filter::kBicubic;
  bool bgr = false;
  // A float is (value in 0..white - mean) / deviation. Each list is empty, or has one number, or
  // one for each of the input's channels.
  double white = 1;
  std::vector<double> mean;
  std::vector<double> deviation;

  bool operator==(const ImageOptions&) const = default;
};

// A batch of one in the layout and size of `declared`; a free height or width keeps the picture's.
// Bytes are 0..255.
Tensor ImageToTensor(const Image& image, DLDataType dtype, const Shape& declared,
                     const ImageOptions& options);

}  // namespace relite::cli
