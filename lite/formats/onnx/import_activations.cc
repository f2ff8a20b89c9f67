// Activation functions.
#include <cmath>
#include <limits>
#include <numbers>

#include "lite/formats/onnx/source.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;
using Kind = Activation::Kind;

template <Kind kKind>
Outputs ImportPlain(Source& node) {
  return {node.Activate({kKind}, node.Input(0))};
}

Outputs ImportLeakyRelu(Source& node) {
  return {node.Activate({Kind::kLeakyRelu, node.Float("alpha").value_or(0.01f)}, node.Input(0))};
}

Outputs ImportHardSigmoid(Source& node) {
  const float alpha = node.Float("alpha").value_or(0.2f);
  const float beta = node.Float("beta").value_or(0.5f);
  return {node.Activate({Kind::kHardSigmoid, alpha, beta}, node.Input(0))};
}

Outputs ImportHardSwish(Source& node) {
  return {node.Activate({Kind::kHardSwish, 1.0f / 6, 0.5f}, node.Input(0))};
}

ValueId Scale(Source& node, ValueId x, double factor) {
  return factor == 1 ? x : node.Apply(Mode::kMul, {x, node.ScalarLike(x, factor)});
}

Outputs ImportSwish(Source& node) {
  const ValueId x = node.Input(0);
  const float alpha = node.Float("alpha").value_or(1);
  if (alpha == 1) return {node.Activate({Kind::kSilu}, x)};
  return {node.Apply(Mode::kMul, {x, node.Activate({Kind::kSigmoid}, Scale(node, x, alpha))})};
}

Outputs ImportGelu(Source& node) {
  const ValueId x = node.Input(0);
  const std::string_view form = node.String("approximate").value_or("none");
  if (form == "none") return {node.Activate({Kind::kGelu}, x)};
  if (form != "tanh") Unsupported("approximate = ", Quoted(form));
  // (1 + tanh(u)) / 2 is sigmoid(2u), where u = sqrt(2 / pi) * (x + 0.044715 * x^3).
  const double linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const ValueId slope = node.Apply(
      Mode::kMulAdd, {node.Apply(Mode::kMul, {x, x}), node.ScalarLike(x, linear * 0.044715),
                      node.ScalarLike(x, linear)});
  const ValueId gate = node.Activate({Kind::kSigmoid}, node.Apply(Mode::kMul, {x, slope}));
  return {node.Apply(Mode::kMul, {x, gate})};
}

// x, or alpha * (exp(x) - 1) below 0.
ValueId Elu(Source& node, ValueId x, float alpha) {
  const ValueId tail = node.Apply(Mode::kSub, {node.Apply(Mode::kExp, {x}), node.ScalarLike(x, 1)});
  const ValueId negative = node.Apply(Mode::kLess, {x, node.ScalarLike(x, 0)});
  return node.Apply(Mode::kSelect, {negative, Scale(node, tail, alpha), x});
}

Outputs ImportElu(Source& node) {
  return {Elu(node, node.Input(0), node.Float("alpha").value_or(1))};
}

Outputs ImportSelu(Source& node) {
  const ValueId elu = Elu(node, node.Input(0), node.Float("alpha").value_or(1.6732632f));
  return {Scale(node, elu, node.Float("gamma").value_or(1.050701f))};
}

Outputs ImportThresholdedRelu(Source& node) {
  const ValueId x = node.Input(0);
  const ValueId threshold = node.ScalarLike(x, node.Float("alpha").value_or(1));
  return {node.Apply(Mode::kSelect,
                     {node.Apply(Mode::kLess, {threshold, x}), x, node.ScalarLike(x, 0)})};
}

Outputs ImportSoftsign(Source& node) {
  const ValueId x = node.Input(0);
  const ValueId divisor =
      node.Apply(Mode::kAdd, {node.Apply(Mode::kAbs, {x}), node.ScalarLike(x, 1)});
  return {node.Apply(Mode::kDiv, {x, divisor})};
}

// Nothing unless the bound is left out or a float32 constant.
std::optional<float> KnownBound(const Source& node, ValueId bound, float fallback) {
  if (bound == kNoValue) return fallback;
  const Tensor tensor = node.constant(bound);
  if (!tensor || tensor.type() != TensorType{DType::kF32, {}}) return std::nullopt;
  const float value = *tensor.data<float>();
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

Outputs ImportClip(Source& node) {
  using Limits = std::numeric_limits<float>;
  ValueId x = node.Input(0);
  if (node.opset() < 11) {
    return {node.Activate({Kind::kClamp, node.Float("min").value_or(Limits::lowest()),
                           node.Float("max").value_or(Limits::max())},
                          x)};
  }
  const ValueId low = node.OptionalInput(1);
  const ValueId high = node.OptionalInput(2);
  const std::optional<float> known_low = KnownBound(node, low, -Limits::infinity());
  const std::optional<float> known_high = KnownBound(node, high, Limits::infinity());
  if (node.dtype(x) == DType::kF32 && known_low && known_high) {
    return {node.Activate({Kind::kClamp, *known_low, *known_high}, x)};
  }
  if (low != kNoValue && high != kNoValue) return {node.Apply(Mode::kClip, {x, low, high})};
  if (low != kNoValue) x = node.Apply(Mode::kMax, {x, low});
  if (high != kNoValue) x = node.Apply(Mode::kMin, {x, high});
  return {x};
}

const Importers kFamily = {
    {"Clip", ImportClip},
    {"Elu", ImportElu},
    {"Gelu", ImportGelu},
    {"HardSigmoid", ImportHardSigmoid},
    {"HardSwish", ImportHardSwish},
    {"LeakyRelu", ImportLeakyRelu},
    {"Relu", ImportPlain<Kind::kRelu>},
    {"Selu", ImportSelu},
    {"Sigmoid", ImportPlain<Kind::kSigmoid>},
    {"Softsign", ImportSoftsign},
    {"Swish", ImportSwish},
    {"Tanh", ImportPlain<Kind::kTanh>},
    {"ThresholdedRelu", ImportThresholdedRelu},
};

}  // namespace
}  // namespace relite::onnx
