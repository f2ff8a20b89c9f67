// Normalizations.
#include "dnn/ops/generate.h"
#include "dnn/ops/normalize.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/formats/onnx/expansions.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

// Calls function(x, axis). Before opset 13, the axis stands for all axes from there on.
template <typename Function>
Outputs AlongRows(Source& node, const Function& function) {
  const ValueId x = node.Input(0);
  if (node.opset() >= 13) return {function(x, node.Int("axis").value_or(-1))};
  const int64_t axis = node.Int("axis").value_or(1);
  if (axis == -1 || axis == node.type(x).rank() - 1) return {function(x, -1)};
  const ValueId rows = function(node.Add(Flatten{.axis = axis}, {x}), -1);
  return {node.Add(Reshape{}, {rows, node.Add(Shape{}, {x})})};
}

template <bool kLog>
Outputs ImportSoftmax(Source& node) {
  return AlongRows(node,
                   [&](ValueId x, int64_t axis) { return node.Add(Softmax{axis, kLog}, {x}); });
}

Outputs ImportHardmax(Source& node) {
  return AlongRows(node, [&](ValueId x, int64_t axis) {
    if (node.type(x).count() == 0) return x;
    const ValueId best = node.Add(ArgReduce{.axis = axis}, {x});
    return node.CastTo(node.dtype(x), MarkIndices(node, best, axis, ExtentOf(node, x, axis)));
  });
}

float Epsilon(Source& node) { return node.Float("epsilon").value_or(1e-5f); }

// The statistics keep the axes that they reduce.
struct Moments {
  ValueId mean;
  ValueId centred;
  ValueId variance;
};

// Measured from the largest element, so that equal elements are centred to exactly 0.
Moments MomentsOf(Source& node, ValueId given, const AxesOperand& axes) {
  const ValueId x = Widened(node, given);
  const auto average = [&](ValueId value) {
    return axes.Apply(node, Reduce{Reduce::Mode::kMean}, value);
  };
  const ValueId origin = axes.Apply(node, Reduce{Reduce::Mode::kMax}, x);
  const ValueId shifted = node.Apply(Mode::kSub, {x, origin});
  const ValueId offset = average(shifted);
  const ValueId centred = node.Apply(Mode::kSub, {shifted, offset});
  return {node.Apply(Mode::kAdd, {origin, offset}), centred,
          average(node.Apply(Mode::kMul, {centred, centred}))};
}

AxesOperand AllButChannels(Source& node, ValueId x) {
  const ValueId later =
      node.Add(Range{}, {node.IntVector({2}), RankOf(node, x), node.IntVector({1})});
  return AxesOperand::Of(node, node.Add(Concat{}, {node.IntVector({0}), later}));
}

// `measured` in the shape and type of the running statistic.
ValueId AsStatistic(Source& node, ValueId measured, ValueId running) {
  return node.CastTo(node.dtype(running),
                     node.Add(Reshape{}, {measured, ExtentsOf(node, running)}));
}

ValueId Updated(Source& node, ValueId running, ValueId measured, double momentum) {
  const ValueId old = Widened(node, running);
  const ValueId sum = node.Apply(
      Mode::kAdd,
      {Scaled(node, old, momentum), Scaled(node, AsStatistic(node, measured, old), 1 - momentum)});
  return node.CastTo(node.dtype(running), sum);
}

Outputs ImportBatchNormalization(Source& node) {
  // Before opset 14, asking for the statistics is what selects training.
  bool training = node.Flag("training_mode");
  for (size_t i = 1; i < node.output_count(); ++i)
    training |= node.opset() < 14 && node.has_output(i);
  const float momentum = node.Float("momentum").value_or(0.9f);
  const BatchNorm norm = {Epsilon(node)};
  const ValueId x = node.Input(0);
  // Without `spatial`, the statistics already have the shape of one sample.
  const bool per_channel = node.opset() >= 9 || node.Flag("spatial", true);
  const auto operand = [&](size_t input) {
    return per_channel ? AlongAxis(node, node.Input(input), x, 1) : node.Input(input);
  };
  if (!training) return {node.Add(norm, {x, operand(1), operand(2), operand(3), operand(4)})};

  const AxesOperand axes = per_channel ? AllButChannels(node, x) : AxesOperand{{0}};
  const Moments batch = MomentsOf(node, x, axes);
  // The old fifth output is left out: it is a variance by name, and its inverse root elsewhere.
  return {node.Add(norm, {x, operand(1), operand(2), batch.mean, batch.variance}),
          Updated(node, node.Input(3), batch.mean, momentum),
          Updated(node, node.Input(4), batch.variance, momentum),
          AsStatistic(node, batch.mean, node.Input(3))};
}

Outputs ImportMeanVarianceNormalization(Source& node) {
  constexpr float kEpsilon = 1e-9f;  // The standard adds it to the deviation.
  const float epsilon = node.opset() >= 29 ? node.Float("epsilon").value_or(kEpsilon) : kEpsilon;
  const ValueId x = node.Input(0);
  node.NeedFloat(x);
  const std::optional<std::vector<int64_t>> axes = node.Ints("axes");
  const Moments moments = MomentsOf(node, x, {axes ? Dims(*axes) : Dims{0, 2, 3}});
  const ValueId deviation = node.Apply(Mode::kSqrt, {moments.variance});
  const ValueId divisor = node.Apply(Mode::kAdd, {deviation, node.ScalarLike(deviation, epsilon)});
  return {node.CastTo(node.dtype(x), node.Apply(Mode::kDiv, {moments.centred, divisor}))};
}

// A row of zeros stays one.
Outputs ImportLpNormalization(Source& node) {
  const int64_t order = node.Int("p").value_or(2);
  if (order != 1 && order != 2) Unsupported("p = ", order);
  node.NeedFloat(node.Input(0));
  const ValueId x = Widened(node, node.Input(0));
  const Dims axes = {node.Int("axis").value_or(-1)};
  const ValueId norm =
      order == 1
          ? node.Add(Reduce{Reduce::Mode::kSum, axes}, {node.Apply(Mode::kAbs, {x})})
          : node.Apply(Mode::kSqrt, {node.Add(Reduce{Reduce::Mode::kSumOfSquares, axes}, {x})});
  const ValueId is_zero = node.Apply(Mode::kEqual, {norm, node.ScalarLike(x, 0)});
  const ValueId divisor = node.Apply(Mode::kSelect, {is_zero, node.ScalarLike(x, 1), norm});
  return {node.CastTo(node.dtype(node.Input(0)), node.Apply(Mode::kDiv, {x, divisor}))};
}

Outputs ImportLrn(Source& node) {
  const LocalResponseNorm norm = {node.RequiredInt("size"), node.Float("alpha").value_or(1e-4f),
                                  node.Float("beta").value_or(0.75f),
                                  node.Float("bias").value_or(1)};
  return {node.Add(norm, node.Inputs())};
}

void NeedFloat32Statistics(Source& node) {
  if (const int64_t type = node.Int("stash_type").value_or(1); type != 1)
    Unsupported("stash_type = ", type);
}

// LayerNormalization's optional outputs: the mean and the inverse deviation.
Outputs StatisticsOf(Source& node, const LayerNorm& norm) {
  using enum Elemwise::Mode;
  const ValueId x = node.CastTo(DType::kF32, node.Input(0));
  const Reduce average = {.mode = Reduce::Mode::kMean,
                          .first_axis = NormalizeAxis(norm.axis, node.Rank(x))};
  const ValueId mean = node.Add(average, {x});
  const ValueId centred = node.Apply(kSub, {x, mean});
  const ValueId variance = node.Add(average, {node.Apply(kMul, {centred, centred})});
  const ValueId deviation =
      node.Apply(kSqrt, {node.Apply(kAdd, {variance, node.ScalarLike(x, norm.epsilon)})});
  return {mean, node.Apply(kDiv, {node.ScalarLike(x, 1), deviation})};
}

Outputs ImportLayerNormalization(Source& node) {
  NeedFloat32Statistics(node);
  const LayerNorm norm = {node.Int("axis").value_or(-1), Epsilon(node)};
  const ValueId x = node.Input(0);
  const ValueId scale = node.Input(1);
  const ValueId bias = node.OptionalInput(2);
  const auto may_broadcast = [&](ValueId operand) {
    if (operand == kNoValue) return false;
    const TensorType type = node.type(operand);
    const int64_t first = norm.axis < 0 ? norm.axis : norm.axis - node.Rank(x);
    return !type.is_known() || first != -type.rank() || type.shape.contains(1);
  };
  ValueId y = kNoValue;
  if (may_broadcast(scale) || may_broadcast(bias)) {
    y = node.Apply(Elemwise::Mode::kMul, {node.Add(norm, {x}), scale});
    if (bias != kNoValue) y = node.Apply(Elemwise::Mode::kAdd, {y, bias});
  } else {
    y = node.Add(norm, {x, scale, bias});
  }
  if (!node.has_output(1) && !node.has_output(2)) return {y};
  const Outputs statistics = StatisticsOf(node, norm);
  return {y, statistics[0], statistics[1]};
}

Outputs ImportInstanceNormalization(Source& node) {
  return {node.Add(GroupNorm{.epsilon = Epsilon(node)}, node.Inputs())};
}

Outputs ImportGroupNormalization(Source& node) {
  const int64_t groups = node.RequiredInt("num_groups");
  Require(groups > 0, "num_groups cannot be ", groups);
  std::vector<ValueId> inputs = node.Inputs();
  if (node.opset() >= 21) {
    NeedFloat32Statistics(node);
  } else {
    // A group's channels share one scale and one bias.
    const ValueId width =
        node.Apply(Mode::kDiv, {ExtentOf(node, inputs[0], 1), node.IntVector({groups})});
    for (ValueId& operand : std::span(inputs).subspan(1)) {
      operand = node.Add(Broadcast{}, {node.ReshapeTo({groups, 1}, operand), width});
      operand = node.ReshapeTo({-1}, operand);
    }
  }
  return {node.Add(GroupNorm{groups, Epsilon(node)}, inputs)};
}

const Importers kFamily = {
    {"BatchNormalization", ImportBatchNormalization},
    {"GroupNormalization", ImportGroupNormalization},
    {"Hardmax", ImportHardmax},
    {"InstanceNormalization", ImportInstanceNormalization},
    {"LRN", ImportLrn},
    {"LayerNormalization", ImportLayerNormalization},
    {"LogSoftmax", ImportSoftmax<true>},
    {"LpNormalization", ImportLpNormalization},
    {"MeanVarianceNormalization", ImportMeanVarianceNormalization},
    {"Softmax", ImportSoftmax<false>},
};

}  // namespace
}  // namespace relite::onnx
