// One output line of a convolution in which each channel has a filter of its own, of any shape.
#pragma once

#include "dnn/cpu/finish.h"
#include "dnn/ops/window.h"

namespace relite::cpu {

// Filters are packed as [channel / kDepthwiseBlock][tap][kDepthwiseBlock], padded with zeros.
inline constexpr int64_t kDepthwiseBlock = 16;

struct DepthwiseShape {
  WindowAxis y, x;
  int64_t channels;
  int64_t in_stride, residual_stride, out_stride;  // Between pixels.
  Finish finish;
};

struct DepthwiseLine {
  const float* image;  // The input's first pixel.
  int64_t y;           // Which line of the output.
  const float* filter;
  const float* bias;      // May be null.
  const float* residual;  // The line's; may be null, and may be `out`.
  float* out;             // The line's.
};

using DepthwiseKernel = void (*)(const DepthwiseShape&, const DepthwiseLine&);

DepthwiseKernel DepthwiseKernelFor(Isa isa);

}  // namespace relite::cpu
