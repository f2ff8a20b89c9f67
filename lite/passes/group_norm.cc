// Rules that put a group normalization back together, as exporters take it apart.
#include <cmath>

#include "dnn/ops/normalize.h"
#include "dnn/ops/reshape.h"
#include "lite/passes/match.h"
#include "lite/passes/rules.h"

namespace relite {
namespace {

constexpr int kScale = 1, kBias = 2;

// Repeats each of the constant's values, or else `absent`, to fill the channels.
std::optional<std::vector<float>> Spread(const Graph& graph, ValueId id, float absent,
                                         int64_t channels) {
  std::vector<float> values(channels, absent);
  if (id == kNoValue) return values;
  const Tensor constant = graph.constant(id);
  if (!constant || constant.dtype() != DType::kF32 || constant.count() == 0 ||
      channels % constant.count() != 0)
    return std::nullopt;
  for (int64_t c = 0; c < channels; ++c)
    values[c] = constant.data<float>()[c / (channels / constant.count())];
  return values;
}

// A GroupNorm of `x` with a scale and a bias for each channel.
struct Norm {
  static std::optional<Norm> Of(const Graph& graph, const Node& node, ValueId x) {
    const TensorType& type = graph.type(x);
    // Nothing limits a declared extent, and each channel costs memory here.
    constexpr int64_t kMostChannels = 1 << 20;
    if (type.dtype != DType::kF32 || type.rank() < 2 || type.shape[1] <= 0 ||
        type.shape[1] > kMostChannels)
      return std::nullopt;
    const auto scale = Spread(graph, node.input(kScale), 1, type.shape[1]);
    const auto bias = Spread(graph, node.input(kBias), 0, type.shape[1]);
    if (!scale || !bias) return std::nullopt;
    return Norm{node.op.Get<GroupNorm>(), x, *scale, *bias, node.name};
  }

  Patch ToPatch() const {
    const Dims shape = {std::ssize(scale)};
    return {op, {x, Tensor::FromFloats(shape, scale), Tensor::FromFloats(shape, bias)}, name};
  }

  GroupNorm op;
  ValueId x;
  std::vector<float> scale, bias;
  std::string name;
};

bool KeepsBatch(const Graph& graph, const Node& reshape) {
  const int64_t batch = graph.type(reshape.input(0)).shape[0];
  if (batch != kUnknown) return batch == graph.type(reshape.outputs[0]).shape[0];
  const Tensor shape = graph.constant(reshape.input(1));
  const auto& op = reshape.op.Get<Reshape>();
  return op.zero_copies && op.inferred_axis == Reshape::kNoAxis && shape && shape.ToInts()[0] == 0;
}

bool RestoresShape(const Wiring& wiring, const Node& reshape, ValueId x) {
  const TensorType& type = wiring.graph().type(x);
  if (type.is_known()) return type == wiring.graph().type(reshape.outputs[0]);
  const Node* measure = wiring.Producer(reshape.input(1));
  const auto* shape = measure != nullptr ? measure->op.As<Shape>() : nullptr;
  return shape != nullptr && measure->input(0) == x && shape->begin == 0 &&
         shape->end >= type.rank() && reshape.op.Get<Reshape>().inferred_axis == Reshape::kNoAxis;
}

// Whether it has one value, or one for each channel of x, and adds no axis.
bool IsPerChannel(const Dims& shape, const TensorType& x) {
  const int channel_axis = shape.size() - x.rank() + 1;
  const int64_t count = ElementCount(shape);
  return shape.size() <= x.rank() &&
         (count == 1 || (channel_axis >= 0 && count == x.shape[1] && shape[channel_axis] == count));
}

}  // namespace

std::optional<Patch> FindGroupNorm(const Wiring& wiring, const Node& node) {
  const Node* inner = node.op.As<Reshape>() ? wiring.ExclusiveProducer(node.input(0)) : nullptr;
  const auto* instances = inner != nullptr ? inner->op.As<GroupNorm>() : nullptr;
  if (instances == nullptr || instances->groups != 0) return std::nullopt;
  const Node* split = wiring.ExclusiveProducer(inner->input(0));
  if (split == nullptr || !split->op.As<Reshape>()) return std::nullopt;

  const Graph& graph = wiring.graph();
  const TensorType& grouped = graph.type(inner->input(0));
  std::optional<Norm> norm = Norm::Of(graph, *inner, split->input(0));
  if (!norm || grouped.rank() < 2 || grouped.shape[1] <= 0 ||
      std::ssize(norm->scale) % grouped.shape[1] != 0 || !KeepsBatch(graph, *split) ||
      !RestoresShape(wiring, node, norm->x))
    return std::nullopt;
  norm->op.groups = grouped.shape[1];
  return norm->ToPatch();
}

std::optional<Patch> FoldIntoGroupNorm(const Wiring& wiring, const Node& node) {
  const bool scales = IsPlain(&node, Elemwise::Mode::kMul);
  if (!scales && !IsPlain(&node, Elemwise::Mode::kAdd)) return std::nullopt;
  const Graph& graph = wiring.graph();
  for (const int side : {0, 1}) {
    const Node* producer = wiring.ExclusiveProducer(node.input(side));
    const Tensor constant = graph.constant(node.input(1 - side));
    if (producer == nullptr || !producer->op.As<GroupNorm>() || !constant) continue;
    std::optional<Norm> norm = Norm::Of(graph, *producer, producer->input(0));
    if (!norm || !IsPerChannel(constant.shape(), graph.type(norm->x))) continue;
    bool is_finite = true;
    for (size_t c = 0; c < norm->scale.size(); ++c) {
      const float value = constant.data<float>()[c % constant.count()];
      if (scales) norm->scale[c] *= value;
      norm->bias[c] = scales ? norm->bias[c] * value : norm->bias[c] + value;
      is_finite &= std::isfinite(norm->scale[c]) && std::isfinite(norm->bias[c]);
    }
    if (is_finite) return norm->ToPatch();
  }
  return std::nullopt;
}

}  // namespace relite
