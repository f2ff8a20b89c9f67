#pragma once

#include "dnn/core/isa.h"
#include "dnn/ops/color.h"

namespace relite::cpu {

// Neighbouring pixels. In a frame they start at an even column of one row.
struct ColorRun {
  const void* in;
  void* out;
  int64_t pixels;
  const uint8_t *u, *v;  // A frame's.
};

using ColorKernel = void (*)(const ConvertColor& op, const ColorRun& run);

ColorKernel ColorKernelFor(Isa isa, DType dtype);

}  // namespace relite::cpu
