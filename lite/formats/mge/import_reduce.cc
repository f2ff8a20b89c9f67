// Reductions.
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {
namespace {

Reduce::Mode ModeOf(fb::ReduceMode mode) {
  switch (mode) {
    case fb::ReduceMode::SUM:
      return Reduce::Mode::kSum;
    case fb::ReduceMode::SUM_SQR:
      return Reduce::Mode::kSumOfSquares;
    case fb::ReduceMode::PRODUCT:
      return Reduce::Mode::kProduct;
    case fb::ReduceMode::MIN:
      return Reduce::Mode::kMin;
    case fb::ReduceMode::MAX:
      return Reduce::Mode::kMax;
    case fb::ReduceMode::MEAN:
      return Reduce::Mode::kMean;
    default:
      UnsupportedChoice("mode", mode, fb::EnumNameReduceMode);
  }
}

// Which axes shrink is not known yet. So each becomes a pair, (what is reduced, what is kept), of
// which one has extent 1, and the first of every pair is reduced.
ValueId ReduceToComputedShape(Source& op, Reduce::Mode mode, ValueId x, ValueId shape) {
  const ValueId kept = op.ReshapeTo({op.Rank(x), 1}, op.CastTo(DType::kI64, shape));
  const ValueId extents = op.ReshapeTo({op.Rank(x), 1}, op.Add(Shape{}, {x}));
  const ValueId one = op.ScalarLike(kept, 1);
  const ValueId shrinks = op.Apply(Elemwise::Mode::kEqual, {kept, one});
  const ValueId reduced = op.Apply(Elemwise::Mode::kSelect, {shrinks, extents, one});
  const ValueId pairs = op.ReshapeTo({2 * op.Rank(x)}, op.Add(Concat{1}, {reduced, kept}));
  Reduce reduce = {.mode = mode, .keep_dims = false};
  for (int axis = 0; axis < op.Rank(x); ++axis) reduce.axes.push_back(2 * axis);
  return op.Add(reduce, {op.Add(Reshape{}, {x, pairs})});
}

// Reduces the axes on which the target has extent 1, or all of them if the target is (1).
ValueId ReduceToShape(Source& op, Reduce::Mode mode, ValueId x, ValueId shape) {
  const int rank = op.Rank(x);
  const int64_t target_rank = op.type(shape).count();
  if (target_rank == kUnknown) Unsupported("a target whose rank is not known at load time");
  if (target_rank == 1 && rank > 1) return op.Add(Reshape{}, {op.Add(Reduce{mode}, {x}), shape});
  Require(target_rank == rank, "cannot reduce ", op.type(x), " to rank ", target_rank);
  if (!op.constant(shape)) return ReduceToComputedShape(op, mode, x, shape);

  const Dims target = op.constant(shape).ToDims();
  // If no axis is listed, those from `first_axis` on are reduced, and there are none.
  Reduce reduce = {.mode = mode, .first_axis = rank};
  for (int axis = 0; axis < rank; ++axis) {
    if (target[axis] == 1) reduce.axes.push_back(axis);
  }
  return op.Add(Reshape{}, {op.Add(reduce, {x}), shape});
}

Outputs ImportReduce(Source& op) {
  const auto& params = op.Params<fb::Reduce>();
  const fb::ReduceType type = params.data_type();
  const bool sums_codes = type > fb::ReduceType::FLOAT_O16xC32;  // They are int32 by now.
  Require(!sums_codes || op.InputForm(0).coding, "a quantized result needs a quantized input");
  const Reduce::Mode mode = ModeOf(params.mode());
  ValueId x = op.Input(0);
  if (op.dtype(x) == DType::kBool && mode < Reduce::Mode::kMax) Unsupported("arithmetic on bool");
  const bool half = type == fb::ReduceType::FLOAT_IO16xC32 || type == fb::ReduceType::FLOAT_O16xC32;
  if (type != fb::ReduceType::DEFAULT && !sums_codes && !(half && op.dtype(x) == DType::kF16))
    x = op.CastTo(DType::kF32, x);
  const ValueId y = op.has_input(1) ? ReduceToShape(op, mode, x, op.Input(1))
                                    : op.Add(Reduce{mode, {params.axis()}}, {x});
  return {half ? op.CastTo(DType::kF16, y) : y};
}

template <bool kSmallest>
Outputs ImportArgReduce(Source& op) {
  const ArgReduce reduce = {kSmallest, op.Params<fb::Axis>().axis()};
  return {op.CastTo(DType::kI32, op.Add(reduce, op.Inputs()))};
}

Outputs ImportCumsum(Source& op) {
  const auto& params = op.Params<fb::Cumsum>();
  const Cumulate sum = {.exclusive = params.exclusive(), .reverse = params.reverse()};
  return {op.Add(sum, {op.Input(0), op.IntVector({params.axis()})})};
}

Outputs ImportSoftmax(Source& op) {
  return {op.Add(Softmax{op.Params<fb::Softmax>().axis()}, op.Inputs())};
}

const Importers kFamily = {
    {"Argmax", ImportArgReduce<false>}, {"Argmin", ImportArgReduce<true>}, {"Cumsum", ImportCumsum},
    {"Reduce", ImportReduce},           {"Softmax", ImportSoftmax},
};

}  // namespace
}  // namespace relite::mge
