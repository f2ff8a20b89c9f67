// One row times a panel. It reads each weight once, so the memory's speed is all that counts.
#pragma once

#include <cstdint>

#include "dnn/cpu/finish.h"
#include "dnn/cpu/panels.h"

namespace relite::cpu {

// out = finish(row * panel + bias + residual). The pointers are those of the whole factor's first
// column.
struct Gemv {
  const float* row;
  int64_t depth;
  const float* packed;
  const float* bias;      // May be null.
  const float* residual;  // May be null, and may be `out`.
  float* out;
  const Finish* finish;  // May be null.
};

using GemvKernel = void (*)(const Gemv&, const Panel&);

// With `prefetches`, for weights that are not in the L2 cache.
GemvKernel GemvKernelFor(Isa isa, bool prefetches);

}  // namespace relite::cpu
