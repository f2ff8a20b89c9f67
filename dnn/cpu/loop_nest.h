// The loops over several strided operands of one shape, in as few levels as their strides allow.
#pragma once

#include <array>
#include <span>

#include "dnn/core/dims.h"
#include "dnn/core/handle.h"
#include "dnn/core/work.h"

namespace relite::cpu {

inline constexpr int kMostLoopOperands = 5;

// A value for each operand, in elements.
using PerOperand = std::array<int64_t, kMostLoopOperands>;

struct Loop {
  int64_t count = 1;
  PerOperand strides = {};
};

// A rectangle of the two innermost loops.
struct Block {
  PerOperand offsets;
  int64_t rows;
  int64_t columns;
};

class LoopNest {
 public:
  // The loops follow the first operand's order in memory. `shape` is not empty.
  LoopNest(const Dims& shape, std::span<const Dims> strides);

  // The two innermost loops.
  const Loop& columns() const { return loops_[0]; }
  const Loop& rows() const { return loops_[1]; }

  // Makes the loop in which `operand` has the stride 1 the rows, unless it is the columns.
  void RaiseUnitStride(int operand);
  // Makes the innermost outer loop of at least `count` steps the rows, if there is one.
  void RaiseLongLoop(int64_t count);

  // Calls body(block) on blocks that cover the nest, of at most `most_columns` columns and, unless
  // one row has more, `most_elements` elements. It ends early in a task that is cancelled.
  template <typename Body>
  void ForEachBlock(int64_t most_columns, int64_t most_elements, const Body& body) const {
    const Cut cut = CutInto(most_columns, most_elements);
    constexpr int64_t kBlocksPerCheck = 64;
    for (int64_t first = 0; first < cut.count; first += kBlocksPerCheck) {
      if (first > 0 && IsTaskCancelled()) return;
      Visit(cut, first, std::min(first + kBlocksPerCheck, cut.count), body);
    }
  }

  // The same on several threads.
  template <typename Body>
  void ParallelBlocks(const Handle& handle, int64_t most_columns, int64_t most_elements,
                      double cycles_per_element, const Body& body) const {
    const Cut cut = CutInto(most_columns, most_elements);
    const auto cycles =
        static_cast<int64_t>(std::min(cut.rows * cut.columns * cycles_per_element, 1e9));
    handle.ParallelRanges(cut.count, cycles,
                          [&](int64_t first, int64_t last, int) { Visit(cut, first, last, body); });
  }

 private:
  struct Cut {
    int64_t rows, columns;          // Of a full block.
    int64_t row_cuts, column_cuts;  // Blocks along each.
    int64_t count;
  };

  // Small blocks step along the third loop, since BlockAt's divisions would outweigh their work.
  template <typename Body>
  void Visit(const Cut& cut, int64_t index, int64_t last, const Body& body) const {
    const Loop& third = loops_[2];
    const bool steps = cut.row_cuts * cut.column_cuts == 1 && third.count > 1;
    while (index < last) {
      Block block = BlockAt(cut, index);
      const int64_t end = steps ? std::min(last, RoundUp(index + 1, third.count)) : index + 1;
      for (; index < end; ++index) {
        body(static_cast<const Block&>(block));
        for (int operand = 0; operand < kMostLoopOperands; ++operand)
          block.offsets[operand] += third.strides[operand];
      }
    }
  }

  Cut CutInto(int64_t most_columns, int64_t most_elements) const;
  Block BlockAt(const Cut& cut, int64_t index) const;

  std::array<Loop, kMaxRank> loops_;  // The innermost first.
  int depth_ = 0;
};

}  // namespace relite::cpu
