#include "lite/passes/attention.h"

#include <cmath>

#include "dnn/ops/attention.h"
#include "dnn/ops/matmul.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "lite/passes/match.h"
#include "lite/passes/rewriter.h"

namespace relite {
namespace {

using Mode = Elemwise::Mode;

// Walks up from the product with the values. Each step takes one kind of node into the operator,
// and returns the value that is left to explain.
class Matcher {
 public:
  Matcher(const Wiring& wiring, const std::vector<int64_t>& shape_readers)
      : wiring_(wiring), graph_(wiring.graph()), shape_readers_(shape_readers) {}

  std::optional<Patch> Match(const Node& node) && {
    const auto* weighing = node.op.As<MatMul>();
    if (weighing == nullptr || weighing->transpose_a || weighing->transpose_b ||
        weighing->activation || node.input(kBiasInput) != kNoValue ||
        node.input(kResidualInput) != kNoValue || !graph_.type(node.outputs[0]).ranked ||
        graph_.type(node.outputs[0]).dtype != DType::kF32) {
      return std::nullopt;
    }
    const ValueId weights = TakeNanGuard(node.input(0));
    const Node* softmax = Producer(weights, op_.nan_to_zero ? 3 : 1);
    if (!IsSoftmaxOfRows(softmax)) return std::nullopt;
    const Node* product = Producer(TakeScales(TakeMask(TakeBias(softmax->input(0)))));
    if (!IsScoring(product) || !TakeEpilogue(*product)) return std::nullopt;

    op_.key_is_transposed = !product->op.Get<MatMul>().transpose_b;
    const ValueId query = TakeScales(product->input(0));
    const ValueId key = TakeScales(TakeTranspose(TakeScales(product->input(1))));
    Patch patch = {op_, {query, key, node.input(1), bias_, mask_}, softmax->name};
    patch.inputs.insert(patch.inputs.end(), factors_.begin(), factors_.end());
    return patch;
  }

 private:
  // Null if the value's elements have more readers than those of the pattern. Reading only its
  // shape does not make it run.
  const Node* Producer(ValueId id, int64_t readers = 1) const {
    return wiring_.ReaderCount(id) - shape_readers_[id] == readers ? wiring_.Producer(id) : nullptr;
  }

  bool IsSoftmaxOfRows(const Node* node) const {
    const auto* softmax = node != nullptr ? node->op.As<Softmax>() : nullptr;
    if (softmax == nullptr || softmax->log) return false;
    const TensorType& type = graph_.type(node->input(0));
    return type.ranked && (softmax->axis == -1 || softmax->axis == type.rank() - 1);
  }

  static bool IsScoring(const Node* node) {
    const auto* matmul = node != nullptr ? node->op.As<MatMul>() : nullptr;
    return matmul != nullptr && !matmul->transpose_a && !matmul->activation;
  }

  // select(not(w == w), 0, w)
  ValueId TakeNanGuard(ValueId id) {
    const Node* select = Producer(id);
    if (!IsPlain(select, Mode::kSelect)) return id;
    const ValueId weights = select->input(2);
    const Node* negation = Producer(select->input(0));
    const Node* equal = IsPlain(negation, Mode::kNot) ? Producer(negation->input(0)) : nullptr;
    op_.nan_to_zero = IsPlain(equal, Mode::kEqual) &&
                      equal->inputs == std::vector{weights, weights} &&
                      ScalarBeside(graph_, select->input(1), weights) == 0;
    return op_.nan_to_zero ? weights : id;
  }

  ValueId TakeBias(ValueId id) {
    const Node* sum = Producer(id);
    if (!IsPlain(sum, Mode::kAdd)) return id;
    for (const int side : {0, 1}) {
      Matcher trial = *this;
      if (!IsScoring(Producer(trial.TakeScales(trial.TakeMask(sum->input(side)))))) continue;
      bias_ = sum->input(1 - side);
      return sum->input(side);
    }
    return id;
  }

  // select(mask, scores, constant), or the other way round.
  ValueId TakeMask(ValueId id) {
    const Node* select = Producer(id);
    if (!IsPlain(select, Mode::kSelect)) return id;
    for (const int side : {1, 2}) {
      const ValueId scores = select->input(3 - side);
      const std::optional<float> fill = ScalarBeside(graph_, select->input(side), scores);
      if (!fill) continue;
      mask_ = select->input(0);
      op_.mask_marks_hidden = side == 1;
      op_.fill = *fill;
      return scores;
    }
    return id;
  }

  // An earlier rewrite may have moved the bias into the product.
  bool TakeEpilogue(const Node& product) {
    for (const int input : {kBiasInput, kResidualInput}) {
      if (product.input(input) == kNoValue) continue;
      if (bias_ != kNoValue || mask_ != kNoValue || op_.scale != 1 || !factors_.empty())
        return false;
      bias_ = product.input(input);
    }
    return true;
  }

  ValueId TakeTranspose(ValueId id) {
    const Node* node = Producer(id);
    const auto* transpose = node != nullptr ? node->op.As<Transpose>() : nullptr;
    if (transpose == nullptr) return id;
    const int rank = graph_.type(id).rank();
    Dims swap = RowMajorOrder(rank);
    std::swap(swap[rank - 2], swap[rank - 1]);
    if (transpose->order != swap) return id;
    op_.key_is_transposed = !op_.key_is_transposed;
    return node->input(0);
  }

  ValueId TakeScales(ValueId id) {
    while (const Node* node = Producer(id)) {
      const bool multiplies = IsPlain(node, Mode::kMul);
      if (!multiplies && !IsPlain(node, Mode::kDiv)) break;
      if (TakeScale(node->input(1), node->input(0), multiplies)) {
        id = node->input(0);
      } else if (multiplies && TakeScale(node->input(0), node->input(1), true)) {
        id = node->input(1);
      } else {
        break;
      }
    }
    return id;
  }

  bool TakeScale(ValueId factor, ValueId x, bool multiplies) {
    if (const std::optional<float> constant = ScalarBeside(graph_, factor, x)) {
      // Scaling later than the model does must not overflow or lose the scores.
      constexpr float kLargest = 0x1p16f;
      const float scale = multiplies ? op_.scale * *constant : op_.scale / *constant;
      const bool is_moderate = std::abs(scale) <= kLargest && std::abs(scale) >= 1 / kLargest;
      if (is_moderate) op_.scale = scale;
      return is_moderate;
    }
    // Exporters compute the factor from the query's shape.
    const TensorType& type = graph_.type(factor);
    const bool suits = multiplies && type.count() == 1 && type.rank() <= graph_.type(x).rank() &&
                       Attention::kFirstFactor + factors_.size() < Attention::kInputs.most;
    if (suits) factors_.push_back(factor);
    return suits;
  }

  const Wiring& wiring_;
  const Graph& graph_;
  const std::vector<int64_t>& shape_readers_;
  Attention op_;
  ValueId bias_ = kNoValue;
  ValueId mask_ = kNoValue;
  std::vector<ValueId> factors_;
};

}  // namespace

void FuseAttention(Graph& graph, const std::vector<ValueId>& wanted) {
  std::vector<int64_t> shape_readers(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (node.op.reads_only_shapes()) ++shape_readers[node.input(0)];
  }
  Wiring wiring(graph, wanted);
  for (Node& node : graph.nodes) {
    if (const std::optional<Patch> patch = Matcher(wiring, shape_readers).Match(node))
      InContext([&] { return node.Label(); }, [&] { wiring.Replace(node, *patch); });
  }
}

}  // namespace relite
