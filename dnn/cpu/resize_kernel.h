// The two steps of a separable resize: along one line of the input, and across such lines.
#pragma once

#include <cstdint>

#include "dnn/core/isa.h"

namespace relite::cpu {

// A run of output pixels, each of `channels` contiguous values.
struct ResizeRun {
  int64_t pixels, channels;
  int64_t in_pixels, in_stride;  // Of the whole input line.
  // Tap t of pixel p is at [t * tap_stride + p]. A lone tap is copied, whatever its weight.
  int64_t taps, tap_stride;
  const int32_t* positions;
  const float* weights;
};

struct ResizeKernels {
  static ResizeKernels For(Isa isa);

  void (*along)(const ResizeRun& run, const float* line, float* out, int64_t out_stride);
  // The weighted sum of `count` dense results of `along`.
  void (*across)(const ResizeRun& run, const float* const* lines, const float* weights,
                 int64_t count, float* out, int64_t out_stride);
};

}  // namespace relite::cpu
