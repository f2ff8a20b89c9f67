// Operators that read or change shapes, and identities. MegEngine's scalars have shape (1).
#include "dnn/ops/bookkeeping.h"
#include "dnn/ops/pad.h"
#include "dnn/ops/reshape.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {
namespace {

constexpr int32_t kNoAxis = 7;

Outputs ImportIdentity(Source& op) { return {op.Input(0)}; }

// The other inputs only order execution.
Outputs ImportVirtualDep(Source& op) { return {op.Inputs().front()}; }

// Inputs: the expected value, which is the output, the actual one, and the error between them.
Outputs ImportAssertEqual(Source& op) {
  const ValueId error = op.Input(2);
  const ValueId limit = op.ScalarLike(error, op.Params<fb::AssertEqual>().max_error());
  const ValueId holds =
      op.Apply(Elemwise::Mode::kLessEqual, {op.Apply(Elemwise::Mode::kAbs, {error}), limit});
  return {
      op.Add(Assert{"two values that the model asserts to be equal differ"}, {op.Input(0), holds})};
}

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

Outputs ImportPadding(Source& op) {
  // In the order of fb::PaddingMode.
  constexpr Pad::Mode kModes[] = {Pad::Mode::kEdge, Pad::Mode::kReflect, Pad::Mode::kConstant};
  const auto& p = op.Params<fb::Padding>();
  const auto mode = static_cast<size_t>(p.mode());
  if (mode >= std::size(kModes)) UnsupportedChoice("mode", p.mode(), fb::EnumNamePaddingMode);
  const int64_t sides[2][7] = {
      {p.front_0(), p.front_1(), p.front_2(), p.front_3(), p.front_4(), p.front_5(), p.front_6()},
      {p.back_0(), p.back_1(), p.back_2(), p.back_3(), p.back_4(), p.back_5(), p.back_6()}};
  const ValueId x = op.Input(0);
  Require(op.Rank(x) <= std::ssize(sides[0]), "cannot pad ", op.type(x));
  std::vector<int64_t> amounts;
  for (const auto& side : sides) amounts.insert(amounts.end(), side, side + op.Rank(x));
  const ValueId listed = op.Constant(Tensor::FromInts({std::ssize(amounts)}, amounts));
  return {op.Add(Pad{kModes[mode]}, {x, listed, op.ScalarLike(x, p.value())})};
}

const Importers kFamily = {
    {"AssertEqual", ImportAssertEqual},
    {"AxisAddRemove", ImportAxisAddRemove},
    {"Broadcast", ImportBroadcast},
    {"Copy", ImportIdentity},
    {"Dimshuffle", ImportDimshuffle},
    {"GetVarShape", ImportGetVarShape},
    {"Identity", ImportIdentity},
    {"MarkDynamicVar", ImportIdentity},
    {"MarkNoBroadcastElemwise", ImportIdentity},
    {"Padding", ImportPadding},
    {"PersistentOutputStorage", ImportIdentity},
    {"Reshape", ImportReshape},
    {"Sleep", ImportIdentity},
    {"VirtualDep", ImportVirtualDep},
};

}  // namespace
}  // namespace relite::mge
