#pragma once

#include <array>

#include "dnn/cpu/finish.h"
#include "dnn/ops/elemwise.h"

namespace relite::cpu {

// Rows of contiguous outputs. Along a row, each input is either contiguous or one repeated value.
struct ElemwiseRows {
  struct Input {
    const float* data;
    int64_t row_stride;
    bool repeats;
  };

  std::array<Input, 4> inputs;
  float* out;
  int64_t out_stride;
  int64_t rows;
  int64_t columns;
};

using ElemwiseKernel = void (*)(const ElemwiseRows&, const Finish&);

// Null for a mode that has none. That of kSelect reads its condition as floats.
ElemwiseKernel ElemwiseKernelFor(Isa isa, Elemwise::Mode mode);

}  // namespace relite::cpu
