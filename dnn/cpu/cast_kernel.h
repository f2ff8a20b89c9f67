#pragma once

#include <cstdint>

#include "dnn/core/dtype.h"
#include "dnn/core/isa.h"

namespace relite::cpu {

// Converts `count` contiguous elements, as Cast defines it.
using CastKernel = void (*)(const void* from, int64_t count, void* to);

// Null for a pair of types that has none.
CastKernel CastKernelFor(Isa isa, DType from, DType to);

}  // namespace relite::cpu
