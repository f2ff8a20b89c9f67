// Operators that read or change shapes, and identities. MegEngine's scalars have shape (1).
#include "dnn/ops/reshape.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {
namespace {

constexpr int32_t kNoAxis = 7;

Outputs ImportIdentity(Source& op) { return {op.Input(0)}; }

// The other inputs only order execution.
Outputs ImportVirtualDep(Source& op) { return {op.Inputs().front()}; }

Outputs ImportGetVarShape(Source& op) {
  // Several inputs give their broadcast shape.
  ValueId x = op.Input(0);
  for (size_t i = 1; op.has_input(i); ++i) {
    x = op.Add(Broadcast{}, {x, op.Add(Shape{}, {op.Input(i)})});
  }
  Shape shape;
  if (const int32_t axis = op.Params<fb::OptionalAxis>().axis(); axis != kNoAxis) {
    shape.begin = NormalizeAxis(axis, op.Rank(x));
    shape.end = shape.begin + 1;
  }
  return {op.CastTo(DType::kI32, op.Add(shape, {x}))};
}

Outputs ImportReshape(Source& op) {
  const int32_t axis = op.Params<fb::OptionalAxis>().axis();
  return {op.Add(Reshape{.inferred_axis = axis == kNoAxis ? Reshape::kNoAxis : axis}, op.Inputs())};
}

Outputs ImportBroadcast(Source& op) { return {op.Add(Broadcast{}, op.Inputs())}; }

// A pattern entry of -1 inserts an axis, and an input axis that no entry names disappears.
Outputs ImportDimshuffle(Source& op) {
  const auto& pattern = OrEmpty(op.Params<fb::Dimshuffle>().pattern());
  ValueId x = op.Input(0);
  const int rank = op.Rank(x);
  Dims order, inserted, removed;
  for (const int32_t axis : pattern) {
    if (axis < 0) {
      inserted.push_back(order.size() + inserted.size());
    } else {
      order.push_back(axis);
    }
  }
  for (int axis = 0; axis < rank; ++axis) {
    if (order.contains(axis)) continue;
    removed.push_back(order.size());
    order.push_back(axis);
  }
  x = op.Add(Transpose{order}, {x});
  if (!removed.empty()) x = op.Add(Squeeze{.axes = removed}, {x});
  if (!inserted.empty()) x = op.Add(Unsqueeze{.axes = inserted}, {x});
  return {x};
}

Outputs ImportAxisAddRemove(Source& op) {
  const auto& steps = OrEmpty(op.Params<fb::AxisAddRemove>().steps());
  Require(steps.size() <= 2 * kMaxRank, "cannot add or remove ", steps.size(), " axes");
  ValueId x = op.Input(0);
  for (const fb::AxisStep* step : steps) {
    const Dims axes = {step->axis()};
    if (step->edit() == fb::AxisEdit::ADD) {
      x = op.Add(Unsqueeze{.axes = axes}, {x});
    } else {
      x = op.Rank(x) == 1 ? op.ReshapeTo({1}, x) : op.Add(Squeeze{.axes = axes}, {x});
    }
  }
  return {x};
}

const Importers kFamily = {
    {"AxisAddRemove", ImportAxisAddRemove},
    {"Broadcast", ImportBroadcast},
    {"Copy", ImportIdentity},
    {"Dimshuffle", ImportDimshuffle},
    {"GetVarShape", ImportGetVarShape},
    {"Identity", ImportIdentity},
    {"MarkDynamicVar", ImportIdentity},
    {"MarkNoBroadcastElemwise", ImportIdentity},
    {"PersistentOutputStorage", ImportIdentity},
    {"Reshape", ImportReshape},
    {"Sleep", ImportIdentity},
    {"VirtualDep", ImportVirtualDep},
};

}  // namespace
}  // namespace relite::mge
