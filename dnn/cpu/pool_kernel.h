#pragma once

#include "dnn/cpu/image.h"
#include "dnn/ops/pool.h"

namespace relite::cpu {

// The taps of one output position along one axis that lie inside the input.
struct PoolTaps {
  int64_t first_pixel;
  int64_t count;
  float scale;  // This axis's factor in a mean.
};

// Computes one channels-last output line. `columns` has an entry for each output pixel.
using PoolKernel = void (*)(const ImageGeometry&, const PoolTaps& rows, const PoolTaps* columns,
                            const float* image, float* out);

PoolKernel PoolKernelFor(Isa isa, PoolMode mode);

// A grid of channels-last lines.
struct LineStack {
  int64_t slices, slice_step, rows, row_step;
  int64_t pixels, pixel_stride, channels;
};

// Reduces the stack to one dense line, without a mean's division.
using StackKernel = void (*)(const LineStack&, const float* first, float* out);

StackKernel StackKernelFor(Isa isa, PoolMode mode);

}  // namespace relite::cpu
