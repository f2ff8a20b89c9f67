// Takes values apart and joins them, for the expansions of sequence operators. An extent is an
// int64 vector of one element, so that it may stay unknown until the inputs' shapes are.
#pragma once

#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/formats/onnx/expansions.h"

namespace relite::onnx {

// kUnknown if the file does not fix it.
inline int64_t KnownExtent(const NodeBuilder& node, ValueId x, int axis) {
  const TensorType type = node.type(x);
  return type.ranked ? type.shape[NormalizeAxis(axis, type.rank())] : kUnknown;
}

// The shape made of these extents.
inline ValueId ShapeFrom(NodeBuilder& node, const std::vector<ValueId>& extents) {
  return node.Add(Concat{}, extents);
}

inline ValueId FilledLike(NodeBuilder& node, ValueId like, double value, ValueId shape) {
  return node.Add(Broadcast{}, {node.ScalarLike(like, value), shape});
}

inline ValueId SliceAxis(NodeBuilder& node, ValueId x, int axis, ValueId begin, ValueId end) {
  return node.Add(Slice{}, {x, begin, end, node.IntVector({axis})});
}

// The parts of x along an axis that must have the extent `count`, without that axis.
inline std::vector<ValueId> Unstack(NodeBuilder& node, ValueId x, int axis, int64_t count) {
  std::vector<ValueId> parts = count == 1 ? std::vector{x} : node.AddNode(Split{axis, count}, {x});
  for (ValueId& part : parts) part = node.Add(Squeeze{.axes = {axis}}, {part});
  return parts;
}

inline ValueId Stack(NodeBuilder& node, std::vector<ValueId> parts, int axis) {
  for (ValueId& part : parts) part = node.Add(Unsqueeze{.axes = {axis}}, {part});
  return parts.size() == 1 ? parts[0] : node.Add(Concat{axis}, parts);
}

inline ValueId WidenedIfPresent(NodeBuilder& node, ValueId x) {
  return x == kNoValue ? x : Widened(node, x);
}

// x + y, where either may be kNoValue.
inline ValueId SumOfPresent(NodeBuilder& node, ValueId x, ValueId y) {
  if (x == kNoValue || y == kNoValue) return x == kNoValue ? y : x;
  return node.Apply(Elemwise::Mode::kAdd, {x, y});
}

// (B, T, heads * D) as (B, T, heads, D).
inline ValueId SplitHeads(NodeBuilder& node, ValueId x, int64_t heads) {
  Require(heads > 0, "there cannot be ", heads, " heads");
  const TensorType type = node.type(x);
  Require(!type.ranked || type.rank() == 3, "expected an input of rank 3, got ", type);
  const ValueId size =
      node.Apply(Elemwise::Mode::kDiv, {ExtentOf(node, x, 2), node.IntVector({heads})});
  return node.Add(Reshape{.zero_copies = true},
                  {x, ShapeFrom(node, {node.IntVector({0, 0, heads}), size})});
}

// The inverse of SplitHeads.
inline ValueId JoinHeads(NodeBuilder& node, ValueId x) {
  const ValueId width =
      node.Apply(Elemwise::Mode::kMul, {ExtentOf(node, x, 2), ExtentOf(node, x, 3)});
  return node.Add(Reshape{.zero_copies = true},
                  {x, ShapeFrom(node, {node.IntVector({0, 0}), width})});
}

}  // namespace relite::onnx
