#include "dnn/cuda/windows/geometry.h"

#include <numeric>

namespace relite::cuda {

const char* DeclineSliding(const std::vector<WindowAxis>& axes) {
  constexpr double kLimit = 1 << 30;
  double inputs = 1;
  double outputs = 1;
  for (const WindowAxis& axis : axes) {
    const double reach = static_cast<double>(axis.output) * axis.stride + axis.span();
    const double padded = static_cast<double>(axis.input) + axis.pad_begin + std::abs(axis.pad_end);
    if (std::max(reach, padded) >= kLimit) return "takes only axes shorter than 2^30";
    inputs *= axis.input;
    outputs *= axis.output;
  }
  return std::max(inputs, outputs) < kLimit ? nullptr : "takes only images below 2^30 pixels";
}

SlidingAxis SlidingAxisOf(const WindowAxis& axis) {
  const auto narrow = [](int64_t value) { return static_cast<int>(value); };
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  return {.input = narrow(axis.input),
          .output = narrow(axis.output),
          .size = narrow(axis.size),
          .pad_begin = narrow(axis.pad_begin),
          .pad_end = narrow(axis.pad_end),
          .stride = Divisor::Of(axis.stride),
          .dilation = Divisor::Of(axis.dilation),
          .tap_period = Divisor::Of(axis.stride / common),
          .output_period = narrow(axis.dilation / common)};
}

Sliding SlidingOf(const std::vector<WindowAxis>& axes) {
  Sliding sliding = {.rank = static_cast<int>(axes.size())};
  std::ranges::transform(axes, sliding.axes, SlidingAxisOf);
  return sliding;
}

double TapCount(const std::vector<WindowAxis>& axes) {
  double taps = 1;
  for (const WindowAxis& axis : axes) taps *= axis.size;
  return taps;
}

double WindowsOnAnInput(const std::vector<WindowAxis>& axes) {
  double windows = 1;
  for (const WindowAxis& axis : axes)
    windows *= std::min(CeilDiv(axis.size, axis.stride), axis.output);
  return windows;
}

SpatialStrides SpatialStridesOf(const Dims& strides, int first) {
  SpatialStrides spatial = {};
  std::copy(strides.begin() + first, strides.end(), spatial.of);
  return spatial;
}

Dims PlaneStrides(const Operand& operand) {
  Dims strides = operand.strides;
  std::fill(strides.begin() + 2, strides.end(), 0);
  return strides;
}

Dims PixelNumbers(const Dims& shape) {
  Dims strides = RowMajorStrides(shape);
  strides[0] = strides[1] = 0;
  return strides;
}

PlanarAxes::PlanarAxes(const std::vector<WindowAxis>& axes)
    : rows(SlidingAxisOf(axes.size() == 2 ? axes[0] : WindowAxis{1, 1, 1, 1, 1, 0, 0})),
      columns(SlidingAxisOf(axes.back())) {}

const char* DeclinePlanar(const std::vector<WindowAxis>& axes) {
  return axes.size() > 2 ? "takes at most two spatial axes" : DeclineSliding(axes);
}

PixelQuads PixelQuadsOf(const Dims& shape) {
  const int64_t quads = CeilDiv(shape[1], 4);
  const int64_t rows = shape.size() == 4 ? shape[2] : 1;
  return {shape[0] * rows * shape.back() * quads, shape[1], Divisor::Of(quads),
          Divisor::Of(shape.back()), Divisor::Of(rows)};
}

}  // namespace relite::cuda
