#include "lite/formats/onnx/attention.h"

#include "dnn/ops/matmul.h"
#include "lite/formats/onnx/parts.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

// The heads that share a right factor become more rows of one product, so it is not repeated.
ValueId MultiplyHeads(NodeBuilder& node, const MatMul& multiply, ValueId left, ValueId right) {
  const int64_t heads = KnownExtent(node, left, 1);
  if (heads != kUnknown && heads == KnownExtent(node, right, 1)) {
    return node.Add(multiply, {left, right});
  }
  const ValueId batch = ExtentOf(node, left, 0);
  const ValueId all_heads = ExtentOf(node, left, 1);
  const ValueId rows = ExtentOf(node, left, 2);
  const ValueId groups = ExtentOf(node, right, 1);
  const ValueId group_rows =
      node.Apply(Mode::kMul, {node.Apply(Mode::kDiv, {all_heads, groups}), rows});
  const ValueId grouped = node.Add(
      Reshape{}, {left, ShapeFrom(node, {batch, groups, group_rows, ExtentOf(node, left, 3)})});
  const ValueId columns = ExtentOf(node, right, multiply.transpose_b ? 2 : 3);
  return node.Add(Reshape{}, {node.Add(multiply, {grouped, right}),
                              ShapeFrom(node, {batch, all_heads, rows, columns})});
}

ValueId SwapHeadsAndSteps(NodeBuilder& node, ValueId x) {
  return node.Add(Transpose{{0, 2, 1, 3}}, {x});
}

}  // namespace

ValueId HeadsFirst(NodeBuilder& node, ValueId x, int64_t heads) {
  return SwapHeadsAndSteps(node, SplitHeads(node, x, heads));
}

ValueId HeadsLast(NodeBuilder& node, ValueId x) {
  return JoinHeads(node, SwapHeadsAndSteps(node, x));
}

ValueId AttentionScores(NodeBuilder& node, ValueId query, ValueId key, std::optional<float> scale) {
  if (scale) {
    query = Scaled(node, query, *scale);
  } else {
    const ValueId size = node.CastTo(DType::kF64, node.ReshapeTo({}, ExtentOf(node, query, 3)));
    const ValueId factor = node.Apply(Mode::kReciprocal, {node.Apply(Mode::kSqrt, {size})});
    query = node.Apply(Mode::kMul, {query, node.CastTo(node.dtype(query), factor)});
  }
  return MultiplyHeads(node, {.transpose_b = true}, query, key);
}

ValueId WeighValues(NodeBuilder& node, ValueId weights, ValueId value) {
  return MultiplyHeads(node, {}, weights, value);
}

ValueId CausalMask(NodeBuilder& node, ValueId scores, ValueId past) {
  const ValueId queries =
      node.Add(Unsqueeze{.axes = {1}}, {CountUpTo(node, ExtentOf(node, scores, 2))});
  return node.Apply(Mode::kLessEqual, {CountUpTo(node, ExtentOf(node, scores, 3)),
                                       node.Apply(Mode::kAdd, {queries, past})});
}

ValueId PerSample(NodeBuilder& node, ValueId scores, ValueId lengths) {
  Require(IsInteger(node.dtype(lengths)), "lengths must be integers, got ", node.dtype(lengths));
  const ValueId shape = ShapeFrom(node, {ExtentOf(node, scores, 0), node.IntVector({1, 1, 1})});
  return node.Add(Reshape{}, {node.CastTo(DType::kI64, lengths), shape});
}

ValueId LengthMask(NodeBuilder& node, ValueId scores, ValueId lengths) {
  return node.Apply(Mode::kLess,
                    {CountUpTo(node, ExtentOf(node, scores, 3)), PerSample(node, scores, lengths)});
}

ValueId BiasFromMask(NodeBuilder& node, ValueId scores, ValueId mask, double penalty) {
  return node.Apply(Mode::kSelect,
                    {mask, node.ScalarLike(scores, 0), node.ScalarLike(scores, penalty)});
}

}  // namespace relite::onnx
