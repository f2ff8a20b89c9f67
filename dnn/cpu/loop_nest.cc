#include "dnn/cpu/loop_nest.h"

#include "dnn/core/strides.h"

namespace relite::cpu {

LoopNest::LoopNest(const Dims& shape, std::span<const Dims> strides) {
  const Dims order = OrderOf(shape, strides[0]);
  for (int i = shape.size() - 1; i >= 0; --i) {
    Loop loop = {shape[order[i]]};
    if (loop.count == 1) continue;
    bool continues_inner = depth_ > 0;
    for (size_t operand = 0; operand < strides.size(); ++operand) {
      loop.strides[operand] = strides[operand][order[i]];
      continues_inner =
          continues_inner &&
          loop.strides[operand] == loops_[depth_ - 1].strides[operand] * loops_[depth_ - 1].count;
    }
    if (continues_inner) {
      loops_[depth_ - 1].count *= loop.count;
    } else {
      loops_[depth_++] = loop;
    }
  }
  if (depth_ == 0) loops_[0].strides.fill(1);  // A single element is contiguous.
}

void LoopNest::RaiseUnitStride(int operand) {
  const auto end = loops_.begin() + depth_;
  const auto found = std::find_if(loops_.begin(), end,
                                  [=](const Loop& loop) { return loop.strides[operand] == 1; });
  if (found != end && found != loops_.begin()) std::rotate(loops_.begin() + 1, found, found + 1);
}

void LoopNest::RaiseLongLoop(int64_t count) {
  const auto found = std::find_if(loops_.begin() + 1, loops_.end(),
                                  [=](const Loop& loop) { return loop.count >= count; });
  if (found != loops_.end()) std::rotate(loops_.begin() + 1, found, found + 1);
}

LoopNest::Cut LoopNest::CutInto(int64_t most_columns, int64_t most_elements) const {
  Cut cut = {.columns = std::min(columns().count, most_columns)};
  cut.rows = std::clamp<int64_t>(most_elements / cut.columns, 1, rows().count);
  cut.row_cuts = CeilDiv(rows().count, cut.rows);
  cut.column_cuts = CeilDiv(columns().count, cut.columns);
  cut.count = cut.row_cuts * cut.column_cuts;
  for (int level = 2; level < depth_; ++level) cut.count *= loops_[level].count;
  return cut;
}

Block LoopNest::BlockAt(const Cut& cut, int64_t index) const {
  Block block = {};
  const auto advance = [&](const Loop& loop, int64_t cuts, int64_t length) {
    if (cuts == 1) return loop.count;
    const int64_t first = index % cuts * length;
    index /= cuts;
    for (int operand = 0; operand < kMostLoopOperands; ++operand)
      block.offsets[operand] += first * loop.strides[operand];
    return std::min(length, loop.count - first);
  };
  block.columns = advance(columns(), cut.column_cuts, cut.columns);
  block.rows = advance(rows(), cut.row_cuts, cut.rows);
  for (int level = 2; level < depth_; ++level) advance(loops_[level], loops_[level].count, 1);
  return block;
}

}  // namespace relite::cpu
