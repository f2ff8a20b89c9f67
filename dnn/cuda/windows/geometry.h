// Describes windows and operands to the kernels of this folder.
#pragma once

#include <vector>

#include "dnn/core/operand.h"
#include "dnn/cuda/windows/pixel_quads.h"
#include "dnn/ops/window.h"

namespace relite::cuda {

// Null if the kernels' 32-bit positions can describe the window.
const char* DeclineSliding(const std::vector<WindowAxis>& axes);

SlidingAxis SlidingAxisOf(const WindowAxis& axis);
Sliding SlidingOf(const std::vector<WindowAxis>& axes);

// The number of taps in the window.
double TapCount(const std::vector<WindowAxis>& axes);

// An estimate of how many windows cover one input.
double WindowsOnAnInput(const std::vector<WindowAxis>& axes);

// Those of the axes from `first` on.
SpatialStrides SpatialStridesOf(const Dims& strides, int first = 2);

// Strides for a loop nest over an (N, C, ...) tensor, whose offset is then the start of each image
// and channel of `operand`.
Dims PlaneStrides(const Operand& operand);
// The same, for the row-major number of the pixel.
Dims PixelNumbers(const Dims& shape);

// The rest is for the kernels that take channels-last images. One spatial axis counts as one row.
struct PlanarAxes {
  explicit PlanarAxes(const std::vector<WindowAxis>& axes);

  SlidingAxis rows, columns;
};

const char* DeclinePlanar(const std::vector<WindowAxis>& axes);

PixelQuads PixelQuadsOf(const Dims& shape);

template <typename T>
QuadImage<T> QuadImageOf(const Operand& image) {
  const int64_t stride = PixelStride(image.shape, image.strides);
  return {nullptr,
          image.rank() == 4 ? static_cast<int>(image.shape[2]) : 1,
          static_cast<int>(image.shape.back()),
          stride,
          {1, stride % 4 == 0}};
}

}  // namespace relite::cuda
