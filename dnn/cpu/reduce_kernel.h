#pragma once

#include "dnn/core/isa.h"
#include "dnn/ops/reduce.h"

namespace relite::cpu {

// A mean is left as a sum.
struct ReduceKernels {
  static ReduceKernels For(Isa isa, Reduce::Mode mode);

  float identity;
  // Folds `count` contiguous values into one.
  float (*row)(const float* values, int64_t count);
  // Folds `rows` rows of contiguous values into totals[0, columns).
  void (*columns)(const float* values, int64_t rows, int64_t row_stride, int64_t columns,
                  float* totals);
};

// Searches for the extreme of `length` values that lie `step` apart, each `spacing` after the last.
struct ArgSearch {
  int64_t length, step, spacing;
  bool smallest, last_wins;
};

using ArgKernel = void (*)(const ArgSearch&, const float* values, int64_t count, int32_t* found);

ArgKernel ArgKernelFor(Isa isa);

// Adds `count` values to their totals, and writes those out, from before or after that. The totals
// have room for whole vectors.
using AddRowKernel = void (*)(const float* values, int64_t count, bool exclusive, double* totals,
                              float* out);

AddRowKernel AddRowKernelFor(Isa isa);

}  // namespace relite::cpu
