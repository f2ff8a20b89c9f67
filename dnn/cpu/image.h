// Windowed operators over one or two spatial axes, all seen as two.
#pragma once

#include "dnn/core/algorithm.h"
#include "dnn/ops/window.h"

namespace relite::cpu {

struct ImageGeometry {
  // `axes` has one entry or two.
  ImageGeometry(const Problem& problem, const std::vector<WindowAxis>& axes)
      : y(axes.size() == 2 ? axes[0] : WindowAxis{1, 1, 1, 1, 1, 0, 0}),
        x(axes.back()),
        images(problem.inputs[0].shape[0]),
        in_channels(problem.inputs[0].shape[1]),
        out_channels(problem.outputs[0].shape[1]),
        in_stride(PixelStride(problem.inputs[0].shape, problem.inputs[0].strides)),
        out_stride(PixelStride(problem.outputs[0].shape, problem.outputs[0].strides)) {}

  int64_t taps() const { return y.size * x.size; }
  int64_t out_pixels() const { return images * y.output * x.output; }
  bool is_padded() const { return y.pad_begin + y.pad_end + x.pad_begin + x.pad_end > 0; }

  WindowAxis y, x;
  int64_t images, in_channels, out_channels;
  int64_t in_stride, out_stride;  // Between pixels, once the operands are channels-last.
};

inline const char* DeclineUnlessImage(const Problem& problem) {
  return problem.inputs[0].rank() > 4 ? "takes at most two spatial axes" : nullptr;
}

}  // namespace relite::cpu
