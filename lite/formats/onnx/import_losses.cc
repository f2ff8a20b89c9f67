// Losses of class scores (N, C, ...) against labels (N, ...).
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/scatter.h"
#include "dnn/ops/slice.h"
#include "lite/formats/onnx/choice.h"
#include "lite/formats/onnx/expansions.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

enum class Reduction { kMean, kSum, kNone };
constexpr auto kReductions = std::to_array<std::string_view>({"mean", "sum", "none"});

// Takes log-probabilities in a widened type, and gives the loss in that of input 0.
ValueId Loss(Source& node, ValueId log_probabilities) {
  const auto reduction = Choice<Reduction>(node, "reduction", kReductions);
  const ValueId labels = node.CastTo(DType::kI64, node.Input(1));
  const std::optional<int64_t> ignore_index = node.Int("ignore_index");
  const ValueId ignored =
      ignore_index
          ? node.Apply(Mode::kEqual,
                       {labels, node.Constant(Tensor::FromInts({}, std::span(&*ignore_index, 1)))})
          : kNoValue;
  // A selection, since a product with 0 would keep an infinite score.
  const auto unless_ignored = [&](ValueId x) {
    return ignored == kNoValue ? x : node.Apply(Mode::kSelect, {ignored, node.ScalarLike(x, 0), x});
  };

  const ValueId classes = unless_ignored(labels);
  const ValueId picked =
      node.Add(GatherElements{1}, {log_probabilities, node.Add(Unsqueeze{.axes = {1}}, {classes})});
  const ValueId class_weights = node.OptionalInput(2);
  const ValueId weights = unless_ignored(
      class_weights == kNoValue
          ? node.Add(Broadcast{}, {node.ScalarLike(picked, 1), ExtentsOf(node, labels)})
          : node.Add(Gather{}, {Widened(node, class_weights), classes}));
  const ValueId surprise = node.Apply(Mode::kNegate, {node.Add(Squeeze{.axes = {1}}, {picked})});
  ValueId loss = node.Apply(Mode::kMul, {unless_ignored(surprise), weights});

  const Reduce sum = {.keep_dims = false};
  if (reduction != Reduction::kNone) loss = node.Add(sum, {loss});
  if (reduction == Reduction::kMean)
    loss = node.Apply(Mode::kDiv, {loss, node.Add(sum, {weights})});
  return node.CastTo(node.dtype(node.Input(0)), loss);
}

ValueId Scores(Source& node) {
  node.NeedFloat(node.Input(0));
  return Widened(node, node.Input(0));
}

Outputs ImportNegativeLogLikelihood(Source& node) { return {Loss(node, Scores(node))}; }

Outputs ImportSoftmaxCrossEntropy(Source& node) {
  const ValueId log_probabilities = node.Add(Softmax{.axis = 1, .log = true}, {Scores(node)});
  return {Loss(node, log_probabilities), node.CastTo(node.dtype(node.Input(0)), log_probabilities)};
}

const Importers kFamily = {
    {"NegativeLogLikelihoodLoss", ImportNegativeLogLikelihood},
    {"SoftmaxCrossEntropyLoss", ImportSoftmaxCrossEntropy},
};

}  // namespace
}  // namespace relite::onnx
