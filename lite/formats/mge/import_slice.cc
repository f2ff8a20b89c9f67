// Operators that take tensors apart and put them together.
#include <limits>

#include "dnn/ops/indexing.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/search.h"
#include "dnn/ops/slice.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {
namespace {

using IndexForm = AxisIndices::Form;

constexpr int64_t kBeforeFirst = std::numeric_limits<int64_t>::min();
constexpr int64_t kPastLast = std::numeric_limits<int64_t>::max();

// What an indexing operator selects on one axis: a slice or an index. Parts are kNoValue if absent.
struct Selection {
  int axis;
  ValueId begin, end, step, index;
};

// Sorted from the highest axis down, so that removing one never renumbers the next.
std::vector<Selection> Selections(Source& op, size_t next_input = 1) {
  const int rank = op.Rank(op.Input(0));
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

std::vector<ValueId> SliceInputs(Source& op, ValueId x, const Selection& slice) {
  const ValueId step = slice.step == kNoValue ? op.IntVector({1}) : slice.step;
  // An open bound lies at one end or the other, by the step's sign.
  const auto bound = [&](ValueId given, int64_t forward, int64_t backward) {
    if (given != kNoValue) return given;
    const ValueId is_backward = op.Apply(Elemwise::Mode::kLess, {step, op.ScalarLike(step, 0)});
    return op.Apply(Elemwise::Mode::kSelect,
                    {is_backward, op.IntVector({backward}), op.IntVector({forward})});
  };
  return {x, bound(slice.begin, 0, kPastLast), bound(slice.end, kPastLast, kBeforeFirst),
          op.IntVector({slice.axis}), step};
}

ValueId ApplySlice(Source& op, ValueId x, const Selection& slice) {
  return op.Add(Slice{}, SliceInputs(op, x, slice));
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

// Slices apply first, and the indices then select from what is left.
struct Indexing {
  Indexing(Source& op, size_t first_input, IndexForm form) : sliced(op.Input(0)), of{{}, form} {
    std::vector<Selection> selections = Selections(op, first_input);
    std::ranges::reverse(selections);
    for (const Selection& selection : selections) {
      if (selection.index == kNoValue) {
        sliced = op.Add(Slice{}, slices.emplace_back(SliceInputs(op, sliced, selection)));
      } else {
        of.axes.push_back(selection.axis);
        indices.push_back(selection.index);
      }
    }
  }

  ValueId sliced;
  std::vector<std::vector<ValueId>> slices;  // The inputs of each Slice.
  AxisIndices of;
  std::vector<ValueId> indices;
};

template <IndexForm kForm>
Outputs ImportGather(Source& op) {
  auto [x, slices, of, inputs] = Indexing(op, 1, kForm);
  if (inputs.empty()) return {x};
  inputs.insert(inputs.begin(), x);
  const bool plain = of.axes.size() == 1 && kForm != IndexForm::kBatchedMesh;
  return {plain ? op.Add(Gather{of.axes[0]}, inputs) : op.Add(GatherAxes{of}, inputs)};
}

ValueId Scatter(Source& op, Indexing& indexing, ScatterMode mode, ValueId updates) {
  if (!indexing.indices.empty()) {
    std::vector<ValueId> inputs = {indexing.sliced, updates};
    std::ranges::copy(indexing.indices, std::back_inserter(inputs));
    updates = op.Add(ScatterAxes{indexing.of, mode}, inputs);
  } else if (mode == ScatterMode::kAdd) {
    updates = op.Apply(Elemwise::Mode::kAdd, {indexing.sliced, updates});
  } else if (indexing.slices.empty()) {
    updates = op.Add(Broadcast{}, {updates, op.Add(Shape{}, {indexing.sliced})});
  }
  for (; !indexing.slices.empty(); indexing.slices.pop_back()) {
    indexing.slices.back().push_back(updates);
    updates = op.Add(ScatterSlice{}, indexing.slices.back());
  }
  return updates;
}

template <IndexForm kForm, ScatterMode kMode>
Outputs ImportScatter(Source& op) {
  Indexing indexing(op, 2, kForm);
  return {Scatter(op, indexing, kMode, op.Input(1))};
}

template <ScatterMode kMode>
Outputs ImportSubtensorScatter(Source& op) {
  Indexing indexing(op, 2, IndexForm::kJoint);
  for (ValueId& index : indexing.indices) index = op.ReshapeTo({}, index);
  const bool is_element = std::ssize(indexing.indices) == op.Rank(op.Input(0));
  return {Scatter(op, indexing, kMode, is_element ? op.ReshapeTo({}, op.Input(1)) : op.Input(1))};
}

// The index lacks the axis, unless that is the only one.
ValueId OneHotIndex(Source& op, int64_t axis) {
  return op.Rank(op.Input(0)) == 1 ? op.Input(1) : op.Add(Unsqueeze{.axes = {axis}}, {op.Input(1)});
}

Outputs ImportOneHot(Source& op) {
  const int64_t axis = op.Params<fb::Axis>().axis();
  return {op.Add(GatherElements{axis}, {op.Input(0), OneHotIndex(op, axis)})};
}

Outputs ImportSetOneHot(Source& op) {
  const int64_t axis = op.Params<fb::Axis>().axis();
  return {op.Add(ScatterElements{axis}, {op.Input(0), OneHotIndex(op, axis), op.Input(2)})};
}

Outputs ImportRemap(Source& op) { return {op.Add(GatherND{}, op.Inputs())}; }

ValueId Trimmed(Source& op, ValueId x, ValueId count, int64_t axis) {
  return op.Add(Slice{}, {x, op.IntVector({0}), count, op.IntVector({axis})});
}

Outputs ImportCondTake(Source& op) {
  const auto& params = op.Params<fb::CondTake>();
  if (params.mode() > fb::Comparison::GEQ)
    UnsupportedChoice("mode", params.mode(), fb::EnumNameComparison);
  // The two enums list their modes in one order.
  const TakeWhere take = {static_cast<TakeWhere::Mode>(params.mode()), params.value(),
                          params.epsilon()};
  const Outputs taken = op.AddNode(take, op.Inputs());
  return {Trimmed(op, taken[0], taken[2], 0), Trimmed(op, taken[1], taken[2], 0)};
}

Outputs ImportNonZero(Source& op) {
  const Outputs found = op.AddNode(NonZero{}, op.Inputs());
  return {op.CastTo(DType::kI32, Trimmed(op, found[0], found[1], 1))};
}

// The mask lines up with the first axes.
Outputs ImportMaskedFill(Source& op) {
  const ValueId x = op.Input(0);
  ValueId mask = op.Input(1);
  while (op.Rank(mask) < op.Rank(x)) mask = op.Add(Unsqueeze{.axes = {-1}}, {mask});
  const ValueId value = op.ScalarLike(x, op.Params<fb::Fill>().value());
  return {op.Apply(Elemwise::Mode::kSelect, {mask, value, x})};
}

Outputs ImportDiag(Source& op) { return {op.Add(Diag{op.Params<fb::Diag>().k()}, op.Inputs())}; }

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
    {"BatchedIncrMeshIndexing", ImportScatter<IndexForm::kBatchedMesh, ScatterMode::kAdd>},
    {"BatchedMeshIndexing", ImportGather<IndexForm::kBatchedMesh>},
    {"BatchedSetMeshIndexing", ImportScatter<IndexForm::kBatchedMesh, ScatterMode::kReplace>},
    {"Concat", ImportConcat},
    {"CondTake", ImportCondTake},
    {"Diag", ImportDiag},
    {"IncrMeshIndexing", ImportScatter<IndexForm::kMesh, ScatterMode::kAdd>},
    {"IncrSubtensor", ImportSubtensorScatter<ScatterMode::kAdd>},
    {"IndexingIncrMultiAxisVec", ImportScatter<IndexForm::kJoint, ScatterMode::kAdd>},
    {"IndexingMultiAxisVec", ImportGather<IndexForm::kJoint>},
    {"IndexingOneHot", ImportOneHot},
    {"IndexingRemap", ImportRemap},
    {"IndexingSetMultiAxisVec", ImportScatter<IndexForm::kJoint, ScatterMode::kReplace>},
    {"IndexingSetOneHot", ImportSetOneHot},
    {"MaskedFill", ImportMaskedFill},
    {"MeshIndexing", ImportGather<IndexForm::kMesh>},
    {"NonZero", ImportNonZero},
    {"SetMeshIndexing", ImportScatter<IndexForm::kMesh, ScatterMode::kReplace>},
    {"SetSubtensor", ImportSubtensorScatter<ScatterMode::kReplace>},
    {"Split", ImportSplit},
    {"Subtensor", ImportSubtensor},
};

}  // namespace
}  // namespace relite::mge
