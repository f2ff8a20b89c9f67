// The inner loops of group and local response normalization, on channels-last rows.
#pragma once

#include <cstdint>

#include "dnn/core/isa.h"
#include "dnn/ops/normalize.h"

namespace relite::cpu {

struct NormalizeKernels {
  static NormalizeKernels For(Isa isa);

  // For each column of dense rows, writes three values that lie `columns` apart: a center near the
  // mean, and the sums of the distances from it and of their squares.
  void (*moments)(const float* x, int64_t rows, int64_t columns, float* moments);
  // y = (x - center) * factor + shift, with those three laid out the same way.
  void (*apply)(const float* x, int64_t rows, int64_t columns, const float* terms, float* y);
  // `squares` has room for each pixel's channels and op.size more, and for op.size at the end.
  void (*local_response)(const LocalResponseNorm& op, const float* x, int64_t pixels,
                         int64_t channels, float* squares, float* y);
};

}  // namespace relite::cpu
