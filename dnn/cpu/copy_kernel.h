// Copies of 4-byte elements in the patterns that layouts and channel shuffles need.
#pragma once

#include <cstdint>

#include "dnn/core/isa.h"

namespace relite::cpu {

// to[row * to_row + column * to_column] = from[row * from_row + column * from_column], in elements.
struct CopyPlane {
  int64_t rows, columns;
  int64_t from_row, from_column, to_row, to_column;
};

using CopyKernel = void (*)(const CopyPlane&, const void* from, void* to);

// Null if there is no vector kernel for these strides.
CopyKernel VectorCopyFor(Isa isa, const CopyPlane& plane);

}  // namespace relite::cpu
