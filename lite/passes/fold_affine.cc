#include <cmath>

#include "dnn/core/weight_file.h"
#include "lite/graph/epilogue.h"
#include "lite/passes/rules.h"

namespace relite {
namespace {

using Mode = Elemwise::Mode;
using Channels = std::vector<float>;

bool AllFinite(std::span<const float> values) {
  // No early exit, so that the loop vectorizes.
  int bad = 0;
  for (const float value : values) bad |= !std::isfinite(value);
  return bad == 0;
}

// A Conv, ConvTranspose or MatMul without an activation, and where its channels lie.
struct Product {
  const Node* node;
  int rank;
  int channel_axis;  // In the result.
  int weight_axis;   // In input 1.
  int64_t channels;
  int64_t groups = 1;  // Of a ConvTranspose, whose weight axis spans the channels of only one.
};

std::optional<Product> ProductOf(const Wiring& wiring, ValueId id) {
  const Node* node = wiring.ExclusiveProducer(id);
  if (node == nullptr) return std::nullopt;
  const auto* transposed = node->op.As<ConvTranspose>();
  if ((!IsProduct(node->op) && transposed == nullptr) || *ActivationOf(node->op))
    return std::nullopt;
  const TensorType& result = wiring.graph().type(id);
  const TensorType& weights = wiring.graph().type(node->input(1));
  if (!result.ranked) return std::nullopt;
  Product product = {node, result.rank(), 1, 0};
  if (const auto* matmul = node->op.As<MatMul>()) {
    product.channel_axis = result.rank() - 1;
    product.weight_axis = weights.rank() - (matmul->transpose_b ? 2 : 1);
  } else if (result.rank() != weights.rank()) {
    return std::nullopt;  // A residual has added axes.
  } else if (transposed != nullptr) {
    product.weight_axis = 1;
    product.groups = transposed->groups;
  }
  product.channels = CheckedMul(weights.shape[product.weight_axis], product.groups);
  if (product.channels <= 0) return std::nullopt;
  return product;
}

// The value for each channel, if `id` is a finite constant that varies along no other axis and
// does not enlarge the result.
std::optional<Channels> PerChannel(const Graph& graph, ValueId id, const Product& product) {
  const Tensor constant = graph.constant(id);
  if (!constant || constant.shape().size() > product.rank) return std::nullopt;
  const Dims& shape = constant.shape();
  for (int axis = 0; axis < shape.size(); ++axis) {
    const bool is_channel = axis + product.rank - shape.size() == product.channel_axis;
    if (shape[axis] != 1 && !(is_channel && shape[axis] == product.channels)) return std::nullopt;
  }
  const std::span values(constant.data<float>(), constant.count());
  if (!AllFinite(values)) return std::nullopt;
  return values.size() == 1 ? Channels(product.channels, values[0])
                            : Channels(values.begin(), values.end());
}

// x * scale + shift. Either may be empty.
struct Affine {
  Channels scale;
  Channels shift;
};

// Reads `node` as an affine function of its input number `side`.
std::optional<Affine> AffineOf(const Graph& graph, const Node& node, int side,
                               const Product& product) {
  std::optional<Channels> other = PerChannel(graph, node.input(1 - side), product);
  if (!other) return std::nullopt;
  switch (node.op.Get<Elemwise>().mode) {
    case Mode::kAdd:
      return Affine{{}, *other};
    case Mode::kMul:
      return Affine{*other, {}};
    case Mode::kSub:
      if (side == 1) return Affine{Channels(product.channels, -1), *other};
      for (float& value : *other) value = -value;
      return Affine{{}, *other};
    case Mode::kDiv:
      for (float& value : *other) value = 1 / value;
      if (side == 1 || !AllFinite(*other)) return std::nullopt;
      return Affine{*other, {}};
    case Mode::kMulAdd:
      if (const auto shift = PerChannel(graph, node.input(2), product))
        return Affine{*other, *shift};
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

Tensor Scaled(const Tensor& weights, const Product& product, const Channels& scale) {
  Tensor scaled(weights.type());
  const int64_t run = RowMajorStrides(weights.shape())[product.weight_axis];
  const int64_t per_group = product.channels / product.groups;
  const int64_t runs = weights.count() / run;
  for (int64_t r = 0; r < runs; ++r) {
    const float factor = scale[r / (runs / product.groups) * per_group + r % per_group];
    const float* from = weights.data<float>() + r * run;
    std::transform(from, from + run, scaled.data<float>() + r * run,
                   [=](float w) { return w * factor; });
  }
  return scaled;
}

std::optional<Patch> Fold(const Graph& graph, const Product& product, const Affine& affine) {
  const Node& node = *product.node;
  Channels bias(product.channels, 0);
  if (node.input(kBiasInput) != kNoValue) {
    const Tensor given = graph.constant(node.input(kBiasInput));
    if (!given) return std::nullopt;
    std::copy_n(given.data<float>(), bias.size(), bias.begin());
  }
  Patch patch = Patch::Of(node);
  if (!affine.scale.empty()) {
    const Tensor weights = graph.constant(node.input(1));
    if (!weights || (IsProduct(node.op) && node.input(kResidualInput) != kNoValue))
      return std::nullopt;
    const Tensor scaled = Scaled(weights, product, affine.scale);
    Evict(weights);
    if (!AllFinite(std::span(scaled.data<float>(), scaled.count()))) return std::nullopt;
    patch.SetInput(1, scaled);
    for (size_t c = 0; c < bias.size(); ++c) bias[c] *= affine.scale[c];
  }
  for (size_t c = 0; c < affine.shift.size(); ++c) bias[c] += affine.shift[c];
  patch.SetInput(kBiasInput, Tensor::FromFloats({product.channels}, bias));
  return patch;
}

}  // namespace

std::optional<Patch> BatchNormToMulAdd(const Wiring& wiring, const Node& node) {
  const auto* norm = node.op.As<BatchNorm>();
  if (norm == nullptr || wiring.graph().type(node.input(0)).dtype != DType::kF32)
    return std::nullopt;
  std::vector<const float*> operands;
  const TensorType& type = wiring.graph().type(node.input(1));
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    const Tensor constant = wiring.graph().constant(node.input(i));
    if (!constant || constant.type() != type || type.dtype != DType::kF32) return std::nullopt;
    operands.push_back(constant.data<float>());
  }
  const float *scale = operands[0], *bias = operands[1], *mean = operands[2],
              *variance = operands[3];
  Channels a(type.count());
  Channels b(type.count());
  for (size_t i = 0; i < a.size(); ++i) {
    const double factor = scale[i] / std::sqrt(double{variance[i]} + norm->epsilon);
    a[i] = static_cast<float>(factor);
    b[i] = static_cast<float>(bias[i] - mean[i] * factor);
  }
  if (!AllFinite(a) || !AllFinite(b)) return std::nullopt;
  return Patch{
      Elemwise{Mode::kMulAdd},
      {node.input(0), Tensor::FromFloats(type.shape, a), Tensor::FromFloats(type.shape, b)}};
}

std::optional<Patch> FoldAffine(const Wiring& wiring, const Node& node) {
  const auto* elemwise = node.op.As<Elemwise>();
  if (elemwise == nullptr || elemwise->InputCount() < 2) return std::nullopt;
  for (const int side : {0, 1}) {
    const std::optional<Product> product = ProductOf(wiring, node.input(side));
    if (!product || wiring.graph().type(node.input(1 - side)).dtype != DType::kF32) continue;
    const std::optional<Affine> affine = AffineOf(wiring.graph(), node, side, *product);
    std::optional<Patch> patch = affine ? Fold(wiring.graph(), *product, *affine) : std::nullopt;
    if (!patch) continue;
    patch->op = WithActivation(patch->op, elemwise->activation);
    return patch;
  }
  return std::nullopt;
}

}  // namespace relite
