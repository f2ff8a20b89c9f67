// A few output lines of a convolution whose groups are no wider than a vector, such as a depthwise
// one. The window sweeps along the lines, and each input is loaded once for all the outputs that
// read it.
#pragma once

#include <array>

#include "dnn/cpu/finish.h"

namespace relite::cpu {

// Without dilation: a dilated filter is a plain one on each of the interleaved grids of pixels.
struct SweepShape {
  int64_t inputs, outputs, pad_begin;              // Along a line.
  int64_t in_channels, out_channels;               // At least a vector each.
  int64_t group_inputs, group_outputs;             // The latter divides a vector.
  int64_t in_stride, residual_stride, out_stride;  // Between pixels.
  int64_t residual_line, out_line;                 // Between the lines of a band.
  Finish finish;
};

struct SweepBand {
  static constexpr int kMostRows = 4;
  static constexpr int kMostLines = 13;

  // The input lines that the band reads. Null stands for one in the padding.
  std::array<const float*, kMostLines> lines;
  // Of the output's channels. The last vector ends with them, and so may overlap the one before.
  int64_t first_vector, end_vector;
  const float* filter;    // [vector][input of the group][tap x][tap y][lane]
  const float* bias;      // May be null.
  const float* residual;  // May be null.
  float* out;
};

struct SweepKernels {
  using Kernel = void (*)(const SweepShape&, const SweepBand&);

  // For a square window. Has no rows if there is no such kernel.
  static SweepKernels For(Isa isa, int64_t size, int64_t stride, bool is_depthwise);

  int64_t lanes = 0;
  int64_t most_rows = 0;
  std::array<Kernel, SweepBand::kMostRows> by_rows = {};
};

}  // namespace relite::cpu
