// The loops over several strided operands of one shape, in as few levels as their strides allow.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "dnn/core/operand.h"
#include "dnn/cuda/kernels/loops.h"

namespace relite::cuda {

static_assert(kMostLoops >= kMaxRank);

inline constexpr int kMostLoopOperands = 7;

struct Loop {
  int64_t count = 1;
  std::array<int64_t, kMostLoopOperands> strides = {};
};

// The innermost loop first. Never empty.
using LoopNest = std::vector<Loop>;

// The loops follow the first operand's order in memory.
inline LoopNest NestOf(const Dims& shape, const std::vector<Dims>& strides) {
  LoopNest nest;
  const Dims order = OrderOf(shape, strides[0]);
  for (int i = shape.size() - 1; i >= 0; --i) {
    Loop loop = {shape[order[i]]};
    if (loop.count == 1) continue;
    bool merges = !nest.empty();
    for (size_t operand = 0; operand < strides.size(); ++operand) {
      loop.strides[operand] = strides[operand][order[i]];
      merges = merges && loop.strides[operand] == nest.back().strides[operand] * nest.back().count;
    }
    if (merges) {
      nest.back().count *= loop.count;
    } else {
      nest.push_back(loop);
    }
  }
  if (nest.empty()) nest.emplace_back();
  return nest;
}

// Operand 0 is the output, and the inputs follow, broadcast to its shape.
inline LoopNest BroadcastNest(const Operand& output, Operands inputs) {
  std::vector<Dims> strides = {output.strides};
  for (const Operand& input : inputs)
    strides.push_back(BroadcastStrides(input.shape, input.strides, output.shape));
  return NestOf(output.shape, strides);
}

// Whether an operand's innermost loop can be read in runs of `width` that start at multiples of it.
inline bool HasAlignedRuns(const LoopNest& nest, int operand, int64_t width) {
  return nest[0].strides[operand] == 1 &&
         std::all_of(nest.begin() + 1, nest.end(),
                     [=](const Loop& loop) { return loop.strides[operand] % width == 0; });
}

// The same loop in steps of `width`.
inline Loop InSteps(Loop loop, int64_t width) {
  loop.count = CeilDiv(loop.count, width);
  for (int64_t& stride : loop.strides) stride *= width;
  return loop;
}

template <int kOperands>
Loops<kOperands> ToLoops(const LoopNest& nest) {
  static_assert(kOperands <= kMostLoopOperands);
  Loops<kOperands> loops = {.items = 1};
  for (const Loop& loop : nest) {
    auto& level = loops.levels[loops.depth++];
    level.count = Divisor::Of(loop.count);
    std::copy_n(loop.strides.begin(), kOperands, level.strides);
    loops.items *= loop.count;
  }
  return loops;
}

}  // namespace relite::cuda
