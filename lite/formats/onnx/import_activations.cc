// Activation functions.
#include <cmath>
#include <limits>

#include "lite/formats/onnx/activations.h"
#include "lite/formats/onnx/choice.h"
#include "lite/formats/onnx/expansions.h"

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

ValueId Swish(Source& node, ValueId x) {
  const float alpha = node.Float("alpha").value_or(1);
  if (alpha == 1) return node.Activate({Kind::kSilu}, x);
  return node.Apply(Mode::kMul, {x, node.Activate({Kind::kSigmoid}, Scaled(node, x, alpha))});
}

ValueId Gelu(Source& node, ValueId x) {
  const bool by_tanh = ChoosesOther(node, "approximate", "none", "tanh");
  return node.Activate({by_tanh ? Kind::kGeluTanh : Kind::kGelu}, x);
}

Outputs ImportSwish(Source& node) { return {Swish(node, node.Input(0))}; }
Outputs ImportGelu(Source& node) { return {Gelu(node, node.Input(0))}; }

template <ValueId (*kGate)(Source&, ValueId)>
Outputs ImportGated(Source& node) {
  const ValueId gate = node.Input(0);
  const ValueId value = node.Input(1);
  node.NeedFloat(gate);
  Require(MayEqual(node.type(gate), node.type(value)), "the gate ", node.type(gate),
          " does not suit ", node.type(value));
  const ValueId y =
      node.Apply(Mode::kMul, {kGate(node, Widened(node, gate)), Widened(node, value)});
  return {node.CastTo(node.dtype(gate), y)};
}

Outputs ImportElu(Source& node) {
  return {Elu(node, node.Input(0), node.Float("alpha").value_or(1))};
}

Outputs ImportCelu(Source& node) {
  const float alpha = node.Float("alpha").value_or(1);
  return {Elu(node, node.Input(0), alpha, alpha)};
}

Outputs ImportSelu(Source& node) {
  const ValueId elu = Elu(node, node.Input(0), node.Float("alpha").value_or(1.6732632f));
  return {Scaled(node, elu, node.Float("gamma").value_or(1.050701f))};
}

Outputs ImportMish(Source& node) {
  const ValueId x = node.Input(0);
  const ValueId gate = node.Activate({Kind::kTanh}, node.Apply(Mode::kSoftplus, {x}));
  return {node.Apply(Mode::kMul, {x, gate})};
}

Outputs ImportShrink(Source& node) {
  const ValueId x = node.Input(0);
  const float bias = node.Float("bias").value_or(0);
  const float threshold = node.Float("lambd").value_or(0.5f);
  const ValueId wide = Widened(node, x);
  const ValueId below = node.Apply(Mode::kLess, {wide, node.ScalarLike(wide, -threshold)});
  const ValueId above = node.Apply(Mode::kLess, {node.ScalarLike(wide, threshold), wide});
  const ValueId base = SuitsTypeOf(node, x, bias) ? x : wide;
  const auto moved = [&](Mode mode) {
    return node.CastTo(node.dtype(x), node.Apply(mode, {base, node.ScalarLike(base, bias)}));
  };
  const ValueId rest = node.Apply(Mode::kSelect, {above, moved(Mode::kSub), node.ScalarLike(x, 0)});
  return {node.Apply(Mode::kSelect, {below, moved(Mode::kAdd), rest})};
}

Outputs ImportThresholdedRelu(Source& node) {
  return {ThresholdedRelu(node, node.Input(0), node.Float("alpha").value_or(1))};
}

Outputs ImportSoftsign(Source& node) { return {Softsign(node, node.Input(0))}; }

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
    {"Celu", ImportCelu},
    {"Clip", ImportClip},
    {"Elu", ImportElu},
    {"GeGLU", ImportGated<Gelu>},
    {"Gelu", ImportGelu},
    {"HardSigmoid", ImportHardSigmoid},
    {"HardSwish", ImportHardSwish},
    {"LeakyRelu", ImportLeakyRelu},
    {"Mish", ImportMish},
    {"Relu", ImportPlain<Kind::kRelu>},
    {"Selu", ImportSelu},
    {"Shrink", ImportShrink},
    {"Sigmoid", ImportPlain<Kind::kSigmoid>},
    {"Softsign", ImportSoftsign},
    {"SwiGLU", ImportGated<Swish>},
    {"Swish", ImportSwish},
    {"Tanh", ImportPlain<Kind::kTanh>},
    {"ThresholdedRelu", ImportThresholdedRelu},
};

}  // namespace

ValueId Elu(NodeBuilder& node, ValueId x, float alpha, float width) {
  ValueId negative = node.Apply(Mode::kMin, {x, node.ScalarLike(x, 0)});
  if (width != 1) negative = node.Apply(Mode::kDiv, {negative, node.ScalarLike(x, width)});
  return node.Apply(Mode::kMulAdd, {node.Apply(Mode::kExpm1, {negative}), node.ScalarLike(x, alpha),
                                    node.Activate({Kind::kRelu}, x)});
}

ValueId ThresholdedRelu(NodeBuilder& node, ValueId x, float alpha) {
  const ValueId threshold = node.ScalarLike(x, alpha);
  return node.Apply(Mode::kSelect,
                    {node.Apply(Mode::kLess, {threshold, x}), x, node.ScalarLike(x, 0)});
}

ValueId Softsign(NodeBuilder& node, ValueId x) {
  const ValueId divisor =
      node.Apply(Mode::kAdd, {node.Apply(Mode::kAbs, {x}), node.ScalarLike(x, 1)});
  return node.Apply(Mode::kDiv, {x, divisor});
}

}  // namespace relite::onnx
