#pragma once

#include <cstdint>

#include "dnn/core/isa.h"

namespace relite::cpu {

// Normalizes each of `rows` consecutive runs of `length` values. `scale` and `bias` may be null,
// and `out` may be `in`.
using LayerNormKernel = void (*)(const float* in, int64_t rows, int64_t length, float epsilon,
                                 const float* scale, const float* bias, float* out);

LayerNormKernel LayerNormKernelFor(Isa isa);

}  // namespace relite::cpu
