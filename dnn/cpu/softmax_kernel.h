#pragma once

#include <cstdint>

#include "dnn/core/isa.h"

namespace relite::cpu {

// `out` may be `in`.
struct SoftmaxKernels {
  static SoftmaxKernels For(Isa isa);

  // Over `length` contiguous values.
  void (*row)(const float* in, int64_t length, bool log, float* out);
  // Over `length` values `stride` apart, for `columns` neighbours.
  void (*columns)(const float* in, int64_t length, int64_t stride, int64_t columns, bool log,
                  float* out);
};

}  // namespace relite::cpu
