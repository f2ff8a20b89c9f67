// Reductions and normalizations.
#include "dnn/ops/reduce.h"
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

// Reduces the axes on which the target has extent 1, or all of them if the target is (1).
ValueId ReduceToShape(Source& op, Reduce::Mode mode, ValueId x, ValueId shape) {
  if (!op.constant(shape)) Unsupported("a target shape that is not known at load time");
  const Dims target = op.constant(shape).ToDims();
  if (target == Dims{1}) return op.ReshapeTo(target, op.Add(Reduce{mode}, {x}));
  Require(target.size() == op.Rank(x), "cannot reduce ", op.type(x), " to ", target);
  Dims axes;
  for (int axis = 0; axis < target.size(); ++axis) {
    if (target[axis] == 1) axes.push_back(axis);
  }
  // With no axes listed, those from `first_axis` on are reduced, and there are none.
  const Reduce reduce = {.mode = mode, .axes = axes, .first_axis = target.size()};
  return op.ReshapeTo(target, op.Add(reduce, {x}));
}

Outputs ImportReduce(Source& op) {
  const auto& params = op.Params<fb::Reduce>();
  const fb::ReduceType type = params.data_type();
  if (type > fb::ReduceType::FLOAT_O16xC32) Unsupported("a quantized result");
  const Reduce::Mode mode = ModeOf(params.mode());
  ValueId x = op.Input(0);
  if (op.dtype(x) == DType::kBool && mode < Reduce::Mode::kMax) Unsupported("arithmetic on bool");
  if (type != fb::ReduceType::DEFAULT) x = op.CastTo(DType::kF32, x);
  const ValueId y = op.has_input(1) ? ReduceToShape(op, mode, x, op.Input(1))
                                    : op.Add(Reduce{mode, {params.axis()}}, {x});
  const bool half = type == fb::ReduceType::FLOAT_IO16xC32 || type == fb::ReduceType::FLOAT_O16xC32;
  return {half ? op.CastTo(DType::kF16, y) : y};
}

template <bool kSmallest>
Outputs ImportArgReduce(Source& op) {
  const ArgReduce reduce = {kSmallest, op.Params<fb::Axis>().axis()};
  return {op.CastTo(DType::kI32, op.Add(reduce, op.Inputs()))};
}

Outputs ImportSoftmax(Source& op) {
  return {op.Add(Softmax{op.Params<fb::Softmax>().axis()}, op.Inputs())};
}

Outputs ImportBatchNorm(Source& op) {
  const auto& params = op.Params<fb::BatchNorm>();
  if (params.mode() != fb::BatchNormMode::INFERENCE) Unsupported("training mode");
  // The result comes last, after statistics that only training uses.
  Outputs outputs(op.stored().output_count, kNoValue);
  outputs.back() = op.Add(BatchNorm{static_cast<float>(params.epsilon())}, op.Inputs());
  return outputs;
}

const Importers kFamily = {
    {"Argmax", ImportArgReduce<false>}, {"Argmin", ImportArgReduce<true>},
    {"BatchNorm", ImportBatchNorm},     {"Reduce", ImportReduce},
    {"Softmax", ImportSoftmax},
};

}  // namespace
}  // namespace relite::mge
