// The loops over several strided operands of one shape, in as few levels as their strides allow.
#pragma once

#include <array>
#include <span>

#include "dnn/core/dims.h"
#include "dnn/core/handle.h"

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

  // Calls body(block) on blocks that cover the nest, of at most `most_columns` columns and, unless
  // one row has more, `most_elements` elements.
  template <typename Body>
  void ForEachBlock(int64_t most_columns, int64_t most_elements, const Body& body) const {
    const Cut cut = CutInto(most_columns, most_elements);
    for (int64_t index = 0; index < cut.count; ++index) body(BlockAt(cut, index));
  }

  // The same on several threads.
  template <typename Body>
  void ParallelBlocks(const Handle& handle, int64_t most_columns, int64_t most_elements,
                      double cycles_per_element, const Body& body) const {
    const Cut cut = CutInto(most_columns, most_elements);
    const auto cycles =
        static_cast<int64_t>(std::min(cut.rows * cut.columns * cycles_per_element, 1e9));
    handle.ParallelRanges(cut.count, cycles, [&](int64_t first, int64_t last, int) {
      for (int64_t index = first; index < last; ++index) body(BlockAt(cut, index));
    });
  }

 private:
  struct Cut {
    int64_t rows, columns;          // Of a full block.
    int64_t row_cuts, column_cuts;  // Blocks along each.
    int64_t count;
  };

  Cut CutInto(int64_t most_columns, int64_t most_elements) const;
  Block BlockAt(const Cut& cut, int64_t index) const;

  std::array<Loop, kMaxRank> loops_;  // The innermost first.
  int depth_ = 0;
};

}  // namespace relite::cpu
