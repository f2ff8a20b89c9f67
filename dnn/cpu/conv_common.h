// What the convolution algorithms share.
#pragma once

#include "dnn/cpu/common.h"
#include "dnn/cpu/image.h"
#include "dnn/ops/conv.h"

namespace relite::cpu {

struct ConvGeometry : ImageGeometry {
  explicit ConvGeometry(const Problem& problem)
      : ImageGeometry(
            problem, problem.op.Get<Conv>().Axes(problem.inputs[0].shape, problem.inputs[1].shape)),
        groups(problem.op.Get<Conv>().groups) {
    if (!problem.inputs.has(kResidualInput)) return;
    const Operand& residual = problem.inputs[kResidualInput];
    // One of another shape is split off by the planner before any kernel is prepared.
    if (residual.shape == problem.outputs[0].shape)
      residual_stride = PixelStride(residual.shape, residual.strides);
  }

  bool is_depthwise() const { return groups == in_channels && groups == out_channels; }

  int64_t groups;
  int64_t residual_stride = 0;
};

inline const char* DeclineConv(const Problem& problem) {
  const char* reason = DeclineUnlessFloat32(problem);
  return reason != nullptr ? reason : DeclineUnlessImage(problem);
}

inline Layout ConvInputLayout(const Problem&, int input) {
  if (input == 0 || input == kResidualInput) return Layout::kChannelsLast;
  return input == kBiasInput ? Layout::kRowMajor : Layout::kAny;
}

// Where each value of one output channel's filter lies, taps outermost and input channels
// innermost.
inline std::vector<int64_t> FilterOffsets(const Operand& filter) {
  const int rank = filter.rank();
  const Dims tap_strides = filter.strides.Sub(2, rank);
  std::vector<int64_t> offsets;
  ForEachIndex(filter.shape.Sub(2, rank), [&](const Dims& tap) {
    const int64_t start = OffsetOf(tap, tap_strides);
    for (int64_t channel = 0; channel < filter.shape[1]; ++channel)
      offsets.push_back(start + channel * filter.strides[1]);
  });
  return offsets;
}

// Cycles for a product on the register tiles, whose two FMA units also work on a panel's padding.
inline double ProductCycles(double rows, double depth, double padded_columns, double lanes) {
  return rows * depth * padded_columns / (2 * lanes);
}

// Cycles to stream weights from memory, at the rate that one core of a busy server gets. It
// overlaps with arithmetic.
inline double StreamingCycles(double floats) { return floats * sizeof(float) / 5; }

}  // namespace relite::cpu
