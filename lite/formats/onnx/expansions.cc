#include "lite/formats/onnx/expansions.h"

#include <cmath>

#include "dnn/ops/generate.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"

namespace relite::onnx {

AxesOperand AxesOperand::Of(const NodeBuilder& node, ValueId axes) {
  if (axes == kNoValue || node.type(axes).count() == 0) return {};
  if (const Tensor known = node.constant(axes)) return {known.ToDims()};
  return {.at_run_time = axes};
}

AxesOperand AxesOperand::Read(Source& node, int64_t input_since) {
  if (node.opset() < input_since) return {node.PerAxis("axes")};
  return Of(node, node.OptionalInput(1));
}

ValueId ExtentsOf(NodeBuilder& node, ValueId x, int64_t begin, int64_t end) {
  const Shape shape = {begin, end};
  const TensorType type = node.type(x);
  const Dims extents = shape.Extents(type.shape);
  return type.ranked && !extents.contains(kUnknown) ? node.IntVector(extents)
                                                    : node.Add(shape, {x});
}

ValueId ExtentOf(NodeBuilder& node, ValueId x, int64_t axis) {
  const TensorType type = node.type(x);
  NormalizeAxis(axis, type.ranked ? type.rank() : kMaxRank);
  return ExtentsOf(node, x, axis, axis == -1 ? kMaxRank : axis + 1);
}

ValueId RankOf(NodeBuilder& node, ValueId x) { return ExtentsOf(node, ExtentsOf(node, x)); }

ValueId CountUpTo(NodeBuilder& node, ValueId count) {
  return node.Add(Range{}, {node.ScalarLike(count, 0), count, node.ScalarLike(count, 1)});
}

ValueId AlongAxis(NodeBuilder& node, ValueId vector, ValueId x, int64_t axis) {
  if (axis == -1) return vector;
  const ValueId later_axes = ExtentsOf(node, ExtentsOf(node, x, CheckedAdd(axis, 1)));
  const ValueId ones = node.Add(Broadcast{}, {node.IntVector({1}), later_axes});
  const ValueId shape = node.Add(Concat{}, {node.IntVector({-1}), ones});
  if (const Tensor known = node.constant(shape)) return node.ReshapeTo(known.ToDims(), vector);
  return node.Add(Reshape{}, {vector, shape});
}

ValueId MarkIndices(NodeBuilder& node, ValueId indices, int64_t axis, ValueId extent) {
  const ValueId places = AlongAxis(node, CountUpTo(node, extent), indices, axis);
  return node.Apply(Elemwise::Mode::kEqual, {indices, places});
}

ValueId Widened(NodeBuilder& node, ValueId x) {
  const DType dtype = node.dtype(x);
  Require(dtype != DType::kBool, "expected numbers, got bool");
  return node.CastTo(IsFloat(dtype) && dtype != DType::kF64 ? DType::kF32 : DType::kF64, x);
}

ValueId Scaled(NodeBuilder& node, ValueId x, double factor) {
  return factor == 1 ? x : node.Apply(Elemwise::Mode::kMul, {x, node.ScalarLike(x, factor)});
}

bool SuitsTypeOf(const NodeBuilder& node, ValueId x, float coefficient) {
  return IsFloat(node.dtype(x)) || coefficient == std::trunc(coefficient);
}

}  // namespace relite::onnx
