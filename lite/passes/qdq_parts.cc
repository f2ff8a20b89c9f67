#include "lite/passes/qdq_parts.h"

#include <cmath>

#include "dnn/naive/evaluate.h"
#include "dnn/ops/elemwise.h"
#include "dnn/ops/quantize.h"
#include "dnn/ops/quantized.h"

namespace relite {
namespace {

bool IsByteCode(DType dtype) { return dtype == DType::kU8 || dtype == DType::kI8; }

std::span<const float> FloatsOf(const Tensor& tensor) {
  return {tensor.data<float>(), static_cast<size_t>(tensor.count())};
}

bool AreScales(const Tensor& scales) {
  return scales && scales.dtype() == DType::kF32 &&
         std::ranges::all_of(FloatsOf(scales),
                             [](float scale) { return std::isnormal(scale) && scale > 0; });
}

// No tensor unless it is constant.
Tensor ZeroPointOf(const Graph& graph, const Node& node, DType codes) {
  if (node.input(2) != kNoValue) return graph.constant(node.input(2));
  return Tensor::FromBytes({codes, {}}, std::array{std::byte{0}});
}

// Constant codes with a scale and a zero point for the whole tensor or each output channel.
struct Weights {
  static std::optional<Weights> Behind(const Wiring& wiring, ValueId real, int channel_axis) {
    const Graph& graph = wiring.graph();
    const Node* node = wiring.Producer(real);
    const auto* dequantize = node != nullptr ? node->op.As<Dequantize>() : nullptr;
    const Tensor codes = dequantize != nullptr ? graph.constant(node->input(0)) : Tensor();
    if (!codes || !IsByteCode(codes.dtype()) || codes.count() == 0) return std::nullopt;
    const Tensor scales = graph.constant(node->input(1));
    const Tensor zero_points = ZeroPointOf(graph, *node, codes.dtype());
    if (!AreScales(scales) || !zero_points) return std::nullopt;
    const Granularity& granularity = dequantize->granularity;
    if (scales.count() * zero_points.count() > 1 &&
        (granularity.block_size > 0 ||
         NormalizeAxis(granularity.axis, codes.shape().size()) != channel_axis)) {
      return std::nullopt;
    }
    return Weights{node->input(0), codes, channel_axis, scales,
                   zero_points.Reshaped({zero_points.count()})};
  }

  int64_t channels() const { return codes.shape()[channel_axis]; }
  float Scale(int64_t channel) const { return scales.data<float>()[channel % scales.count()]; }

  // Whether the channel's sum stays within int32 for every input, starting from `bias`.
  bool CannotWrap(int64_t channel, double bias) const {
    const double room = INT32_MAX - std::abs(bias);
    const int64_t depth = codes.count() / channels();
    if (255.0 * 255 * static_cast<double>(depth) <= room) return true;
    const int flip = codes.dtype() == DType::kI8 ? 0x80 : 0;
    const int zero_point = zero_points.data<uint8_t>()[channel % zero_points.count()] ^ flip;
    const int64_t inner = RowMajorStrides(codes.shape())[channel_axis];
    int64_t sum = 0;
    for (int64_t i = 0; i < depth; ++i) {
      const int64_t at = (i / inner * channels() + channel) * inner + i % inner;
      sum += std::abs((codes.data<uint8_t>()[at] ^ flip) - zero_point);
    }
    return 255 * static_cast<double>(sum) <= room;
  }

  ValueId id;
  Tensor codes;
  int channel_axis;
  Tensor scales;
  Tensor zero_points;
};

// The bias in units of the sums. No tensor unless it is whole in those, as quantizers make it.
Tensor WholeBias(const Tensor& bias, float input_scale, const Weights& weights) {
  Tensor whole({DType::kI32, {weights.channels()}});
  for (int64_t channel = 0; channel < weights.channels(); ++channel) {
    const double units = bias.data<float>()[channel] / double{input_scale * weights.Scale(channel)};
    const double nearest = std::nearbyint(units);
    constexpr double kFewRoundings = 0x1p-21;
    const bool is_whole = std::abs(units - nearest) <= kFewRoundings * std::abs(units);
    if (!is_whole || !weights.CannotWrap(channel, nearest)) return {};
    whole.data<int32_t>()[channel] = static_cast<int32_t>(nearest);
  }
  return whole;
}

}  // namespace

std::optional<Coding> Coding::Of(const Graph& graph, const Node* node) {
  if (node == nullptr) return std::nullopt;
  const auto* quantize = node->op.As<Quantize>();
  if (quantize != nullptr ? quantize->precision != DType::kF32 || quantize->halves_away
                          : !node->op.As<Dequantize>())
    return std::nullopt;
  DType real = graph.type(node->input(0)).dtype;
  DType codes = graph.type(node->outputs[0]).dtype;
  if (quantize == nullptr) std::swap(real, codes);
  if (real != DType::kF32 || !IsByteCode(codes)) return std::nullopt;
  const Tensor scale = graph.constant(node->input(1));
  const Tensor zero_point = ZeroPointOf(graph, *node, codes);
  if (!AreScales(scale) || scale.count() != 1 || !zero_point || zero_point.count() != 1)
    return std::nullopt;
  return Coding{scale.Reshaped({}), zero_point.Reshaped({})};
}

Tensor Coding::Encode(const Tensor& real) const {
  return naive::Compute(Quantize{zero_point.dtype()}, {real, scale, zero_point});
}

Tensor Coding::Decode(const Tensor& codes) const {
  return naive::Compute(Dequantize{}, {codes, scale, zero_point});
}

std::optional<Coded> Coded::Behind(const Wiring& wiring, ValueId real) {
  const Node* node = wiring.Producer(real);
  if (node == nullptr || !node->op.As<Dequantize>()) return std::nullopt;
  const std::optional<Coding> coding = Coding::Of(wiring.graph(), node);
  if (!coding) return std::nullopt;
  return Coded{node->input(0), *coding};
}

Tensor ConstantOf(const Wiring& wiring, ValueId id) {
  const Graph& graph = wiring.graph();
  const Node* node = wiring.Producer(id);
  if (graph.constant(id) || node == nullptr || !node->op.As<Dequantize>())
    return graph.constant(id);
  const std::vector<Operand> inputs = graph.OperandsOf(node->inputs);
  return CanEvaluate(node->op, inputs) ? naive::Evaluate(node->op, inputs)[0] : Tensor();
}

std::optional<Patch> IntegerProductOf(const Wiring& wiring, const Node& product, ValueId bias,
                                      const std::optional<Coding>& coding) {
  const auto* conv = product.op.As<Conv>();
  const auto* matmul = product.op.As<MatMul>();
  if ((conv == nullptr && matmul == nullptr) || product.input(kResidualInput) != kNoValue ||
      (conv != nullptr ? conv->activation : matmul->activation)) {
    return std::nullopt;
  }
  if (product.input(kBiasInput) != kNoValue) {
    if (bias != kNoValue) return std::nullopt;
    bias = product.input(kBiasInput);
  }
  const Graph& graph = wiring.graph();
  if (matmul != nullptr && graph.type(product.input(1)).rank() != 2) return std::nullopt;
  const std::optional<Coded> x = Coded::Behind(wiring, product.input(0));
  const std::optional<Weights> weights =
      Weights::Behind(wiring, product.input(1), conv != nullptr || matmul->transpose_b ? 0 : 1);
  if (!x || !weights) return std::nullopt;

  const int64_t channels = weights->channels();
  const float x_scale = *x->coding.scale.data<float>();
  const float y_scale = coding ? *coding->scale.data<float>() : 1;
  const Tensor multiplier({DType::kF32, {channels}});
  for (int64_t channel = 0; channel < channels; ++channel) {
    if (!weights->CannotWrap(channel, 0)) return std::nullopt;
    multiplier.data<float>()[channel] = x_scale * weights->Scale(channel) / y_scale;
  }
  Patch patch = {conv != nullptr ? Op(QuantizedConv{.window = conv->window, .groups = conv->groups})
                                 : Op(QuantizedMatMul{.transpose_a = matmul->transpose_a,
                                                      .transpose_b = matmul->transpose_b}),
                 {x->codes, weights->id, x->coding.zero_point, weights->zero_points},
                 product.name};
  patch.SetInput(IntegerProduct::kMultiplier, multiplier);
  if (coding) patch.SetInput(IntegerProduct::kYZeroPoint, coding->zero_point);
  if (bias == kNoValue) return patch;

  if (wiring.graph().type(bias).count() != channels) return std::nullopt;
  const Tensor real = ConstantOf(wiring, bias);
  if (!real || real.shape().empty() || real.shape().size() > 2 || real.shape().back() != channels) {
    return std::nullopt;
  }
  if (const Tensor whole = WholeBias(real, x_scale, *weights)) {
    patch.SetInput(IntegerProduct::kBias, whole);
  } else {
    patch.SetInput(
        IntegerProduct::kAddend,
        naive::Compute(Elemwise{Elemwise::Mode::kDiv},
                       {real.Reshaped({channels}), Tensor::FromFloats({}, {&y_scale, 1})}));
  }
  return patch;
}

}  // namespace relite
