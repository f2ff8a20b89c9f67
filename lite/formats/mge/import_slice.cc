// Operators that take tensors apart and put them together.
#include <limits>

#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {
namespace {

constexpr int64_t kBeforeFirst = std::numeric_limits<int64_t>::min();
constexpr int64_t kPastLast = std::numeric_limits<int64_t>::max();

// What an indexing operator selects on one axis: a slice or an index. Parts are kNoValue if absent.
struct Selection {
  int axis;
  ValueId begin, end, step, index;
};

// Sorted from the highest axis down, so that removing one never renumbers the next.
std::vector<Selection> Selections(Source& op) {
  const int rank = op.Rank(op.Input(0));
  size_t next_input = 1;
  const auto take = [&](bool present) { return present ? op.Input(next_input++) : kNoValue; };
  std::vector<Selection> selections;
  Dims axes;
  for (const fb::IndexItem* item : OrEmpty(op.Params<fb::IndexItems>().items())) {
    const int axis = NormalizeAxis(item->axis(), rank);
    Require(!axes.contains(axis), "axis ", axis, " is indexed twice");
    Require(!item->has_index() || !(item->has_begin() || item->has_end() || item->has_step()),
            "axis ", axis, " has both an index and a slice");
    axes.push_back(axis);
    selections.push_back({axis, take(item->has_begin()), take(item->has_end()),
                          take(item->has_step()), take(item->has_index())});
  }
  std::ranges::sort(selections, std::greater(), &Selection::axis);
  return selections;
}

ValueId ApplySlice(Source& op, ValueId x, const Selection& slice) {
  const ValueId step = slice.step == kNoValue ? op.IntVector({1}) : slice.step;
  // An open bound lies at one end or the other, by the step's sign.
  const auto bound = [&](ValueId given, int64_t forward, int64_t backward) {
    if (given != kNoValue) return given;
    const ValueId is_backward = op.Apply(Elemwise::Mode::kLess, {step, op.ScalarLike(step, 0)});
    return op.Apply(Elemwise::Mode::kSelect,
                    {is_backward, op.IntVector({backward}), op.IntVector({forward})});
  };
  return op.Add(Slice{},
                {x, bound(slice.begin, 0, kPastLast), bound(slice.end, kPastLast, kBeforeFirst),
                 op.IntVector({slice.axis}), step});
}

ValueId ApplyScalarIndex(Source& op, ValueId x, int axis, ValueId index) {
  const Tensor known = op.constant(index);
  // The last axis that is left stays, with extent 1.
  if (op.Rank(x) == 1) return op.Add(Gather{axis}, {x, op.ReshapeTo({1}, index)});
  if (!known) return op.Add(Gather{axis}, {x, op.ReshapeTo({}, index)});
  // A view, where Gather would copy. An index out of range leaves an empty axis, which fails.
  const int64_t at = known.Reshaped({}).ToInts().front();
  const ValueId end = op.IntVector({at == -1 ? kPastLast : CheckedAdd(at, 1)});
  const ValueId slice = op.Add(Slice{}, {x, op.IntVector({at}), end, op.IntVector({axis})});
  return op.Add(Squeeze{.axes = {axis}}, {slice});
}

Outputs ImportSubtensor(Source& op) {
  ValueId x = op.Input(0);
  for (const Selection& selection : Selections(op)) {
    x = selection.index == kNoValue ? ApplySlice(op, x, selection)
                                    : ApplyScalarIndex(op, x, selection.axis, selection.index);
  }
  return {x};
}

Outputs ImportMultiAxisVec(Source& op) {
  ValueId x = op.Input(0);
  int index_count = 0;
  for (const Selection& selection : Selections(op)) {
    if (selection.index == kNoValue) {
      x = ApplySlice(op, x, selection);
    } else if (++index_count == 1) {
      x = op.Add(Gather{selection.axis}, {x, selection.index});
    } else {
      Unsupported("index tensors on several axes");
    }
  }
  return {x};
}

Outputs ImportConcat(Source& op) {
  return {op.Add(Concat{op.Params<fb::Axis>().axis()}, op.Inputs())};
}

Outputs ImportSplit(Source& op) {
  std::vector<ValueId> sizes = op.Inputs(1);
  // Each size is Int32 or Float32. Float64 holds both, and lets a fraction be noticed.
  for (ValueId& size : sizes) size = op.CastTo(DType::kF64, size);
  const Split split = {op.Params<fb::Axis>().axis(), std::ssize(sizes)};
  return op.AddNode(split, {op.Input(0), op.Add(Concat{}, sizes)});
}

const Importers kFamily = {
    {"Concat", ImportConcat},
    {"IndexingMultiAxisVec", ImportMultiAxisVec},
    {"Split", ImportSplit},
    {"Subtensor", ImportSubtensor},
};

}  // namespace
}  // namespace relite::mge
