// Rules that put together a layer normalization which an exporter has spelled out.
#include "dnn/ops/normalize.h"
#include "dnn/ops/reduce.h"
#include "lite/passes/match.h"
#include "lite/passes/rules.h"

namespace relite {
namespace {

using Mode = Elemwise::Mode;

// The first axis of a mean that runs over all axes from there on, and keeps them.
std::optional<int> FirstAveragedAxis(const Graph& graph, const Node* node) {
  const auto* reduce = node != nullptr ? node->op.As<Reduce>() : nullptr;
  if (reduce == nullptr || reduce->mode != Reduce::Mode::kMean || !reduce->keep_dims ||
      !graph.type(node->input(0)).ranked ||
      (node->input(1) != kNoValue && !graph.constant(node->input(1)))) {
    return std::nullopt;
  }
  const int rank = graph.type(node->input(0)).rank();
  const Dims axes = reduce->ReducedAxes(graph.OperandsOf(node->inputs));
  if (axes.empty() || std::ranges::min(axes) != rank - axes.size()) return std::nullopt;
  return rank - axes.size();
}

// The value that a node multiplies by itself, or kNoValue.
ValueId Squared(const Graph& graph, const Node* node) {
  if (IsPlain(node, Mode::kMul) && node->input(0) == node->input(1)) return node->input(0);
  if (IsPlain(node, Mode::kPow) && ScalarBeside(graph, node->input(1), node->input(0)) == 2)
    return node->input(0);
  return kNoValue;
}

// Whether `square` is that of the difference x - mean, which some exporters compute twice, and
// nothing else reads the difference or the mean.
bool SquaresOnly(const Wiring& wiring, const Node* square, const Node& difference) {
  const ValueId base = Squared(wiring.graph(), square);
  if (base == kNoValue) return false;
  const Node* again = wiring.Producer(base);
  if (!IsPlain(again, Mode::kSub) || again->inputs != difference.inputs) return false;
  const int64_t reads = std::ranges::count(square->inputs, base);
  const int64_t mean_readers = wiring.ReaderCount(difference.input(1));
  if (again == &difference) return wiring.ReaderCount(base) == reads + 1 && mean_readers == 1;
  return wiring.ReaderCount(base) == reads && wiring.ReaderCount(difference.outputs[0]) == 1 &&
         mean_readers == 2;
}

// The constant under the shape of the normalized axes, if it has one value for each of their
// elements. Their extents must be known, since an extent of 1 would broadcast.
Tensor PerElement(const Tensor& constant, const TensorType& x, int64_t axis) {
  if (!constant || !x.ranked || constant.shape().size() > x.rank()) return {};
  const Dims normalized = x.shape.Sub(NormalizeAxis(axis, x.rank()), x.rank());
  const Dims& shape = constant.shape();
  const int added = shape.size() - normalized.size();
  if (added < 0 || shape.Sub(added, shape.size()) != normalized ||
      ElementCount(shape.Sub(0, added)) != 1) {
    return {};
  }
  return constant.Reshaped(normalized);
}

}  // namespace

std::optional<Patch> FindLayerNorm(const Wiring& wiring, const Node& node) {
  if (!IsPlain(&node, Mode::kDiv)) return std::nullopt;
  const Graph& graph = wiring.graph();
  const Node* difference = wiring.Producer(node.input(0));
  const Node* root = wiring.ExclusiveProducer(node.input(1));
  if (!IsPlain(difference, Mode::kSub) || !IsPlain(root, Mode::kSqrt)) return std::nullopt;

  const ValueId x = difference->input(0);
  const Node* mean = wiring.Producer(difference->input(1));
  const Node* sum = wiring.ExclusiveProducer(root->input(0));
  const std::optional<int> axis = FirstAveragedAxis(graph, mean);
  if (!axis || mean->input(0) != x || !IsPlain(sum, Mode::kAdd)) return std::nullopt;

  for (const int side : {0, 1}) {
    const std::optional<float> epsilon = ScalarBeside(graph, sum->input(side), x);
    const Node* variance = wiring.ExclusiveProducer(sum->input(1 - side));
    if (epsilon && *epsilon >= 0 && FirstAveragedAxis(graph, variance) == axis &&
        SquaresOnly(wiring, wiring.ExclusiveProducer(variance->input(0)), *difference)) {
      return Patch{LayerNorm{*axis, *epsilon}, {x}};
    }
  }
  return std::nullopt;
}

std::optional<Patch> FoldIntoLayerNorm(const Wiring& wiring, const Node& node) {
  constexpr int kScale = 1, kBias = 2;
  const bool scales = IsPlain(&node, Mode::kMul);
  if (!scales && !IsPlain(&node, Mode::kAdd)) return std::nullopt;
  const Graph& graph = wiring.graph();
  for (const int side : {0, 1}) {
    const Node* producer = wiring.ExclusiveProducer(node.input(side));
    const auto* norm = producer != nullptr ? producer->op.As<LayerNorm>() : nullptr;
    if (norm == nullptr || producer->input(kBias) != kNoValue ||
        (scales && producer->input(kScale) != kNoValue)) {
      continue;
    }
    const Tensor values = PerElement(graph.constant(node.input(1 - side)),
                                     graph.type(producer->input(0)), norm->axis);
    if (!values) continue;
    Patch patch = Patch::Of(*producer);
    patch.SetInput(scales ? kScale : kBias, values);
    return patch;
  }
  return std::nullopt;
}

}  // namespace relite
