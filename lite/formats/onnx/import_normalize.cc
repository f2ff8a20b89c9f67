// Normalizations.
#include "dnn/ops/normalize.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "lite/formats/onnx/source.h"

namespace relite::onnx {
namespace {

template <bool kLog>
Outputs ImportSoftmax(Source& node) {
  const ValueId x = node.Input(0);
  if (node.opset() >= 13) return {node.Add(Softmax{node.Int("axis").value_or(-1), kLog}, {x})};
  // Earlier versions normalize over all axes from `axis` on.
  const int64_t axis = node.Int("axis").value_or(1);
  if (axis == -1 || axis == node.type(x).rank() - 1) return {node.Add(Softmax{-1, kLog}, {x})};
  const ValueId rows = node.Add(Softmax{-1, kLog}, {node.Add(Flatten{.axis = axis}, {x})});
  return {node.Add(Reshape{}, {rows, node.Add(Shape{}, {x})})};
}

float Epsilon(Source& node) { return node.Float("epsilon").value_or(1e-5f); }

Outputs ImportBatchNormalization(Source& node) {
  // Before opset 14, asking for the statistics is what selects training.
  bool training = node.Flag("training_mode");
  for (size_t i = 1; i < node.output_count(); ++i) training |= node.has_output(i);
  if (training) Unsupported("training mode");
  node.Ignore("momentum");

  std::vector<ValueId> inputs = node.Inputs();
  // Without `spatial`, the statistics already have the shape of one sample.
  if (node.opset() >= 9 || node.Flag("spatial", true)) {
    Dims per_channel = Dims::Filled(std::max(node.Rank(inputs[0]) - 1, 1), 1);
    per_channel[0] = -1;
    for (size_t i = 1; i < inputs.size(); ++i) inputs[i] = node.ReshapeTo(per_channel, inputs[i]);
  }
  return {node.Add(BatchNorm{Epsilon(node)}, inputs)};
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
  if (node.opset() < 21) Unsupported("a scale and a bias per group, as before opset 21");
  NeedFloat32Statistics(node);
  const int64_t groups = node.RequiredInt("num_groups");
  Require(groups > 0, "num_groups cannot be ", groups);
  return {node.Add(GroupNorm{groups, Epsilon(node)}, node.Inputs())};
}

const Importers kFamily = {
    {"BatchNormalization", ImportBatchNormalization},
    {"GroupNormalization", ImportGroupNormalization},
    {"InstanceNormalization", ImportInstanceNormalization},
    {"LayerNormalization", ImportLayerNormalization},
    {"LogSoftmax", ImportSoftmax<true>},
    {"Softmax", ImportSoftmax<false>},
};

}  // namespace
}  // namespace relite::onnx
