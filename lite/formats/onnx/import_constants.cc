// Constants, identities, and tensors that follow from their indices.
#include "dnn/ops/generate.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/formats/onnx/expansions.h"
#include "lite/formats/onnx/tensors.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

Tensor ConstantValue(Source& node) {
  if (Tensor tensor = node.TensorAttribute("value")) return tensor;
  if (Tensor tensor = node.TensorAttribute("sparse_value")) return tensor;
  if (const auto one = node.Int("value_int")) return Tensor::FromInts({}, std::span(&*one, 1));
  if (const auto one = node.Float("value_float"))
    return Tensor::FromFloats({}, std::span(&*one, 1));
  if (const auto list = node.Ints("value_ints"))
    return Tensor::FromInts({std::ssize(*list)}, *list);
  if (const auto list = node.Floats("value_floats"))
    return Tensor::FromFloats({std::ssize(*list)}, *list);
  node.RefuseUnread();
  Fail(ErrorCode::kInvalidArgument, "it has no value");
}

Outputs ImportConstant(Source& node) { return {node.Constant(ConstantValue(node))}; }

Outputs ImportConstantOfShape(Source& node) {
  constexpr float kZero[] = {0};
  const Tensor given = node.TensorAttribute("value");
  const Tensor value = given ? given.Reshaped({}) : Tensor::FromFloats({}, kZero);
  return {node.Add(Broadcast{}, {node.Constant(value), node.Input(0)})};
}

Outputs ImportIdentity(Source& node) { return {node.Input(0)}; }

Outputs ImportRange(Source& node) {
  // The elements are computed in float64, which serves either request.
  const int64_t stash = node.opset() >= 27 ? node.Int("stash_type").value_or(1) : 1;
  if (DTypeOf(stash) != DType::kF32 && DTypeOf(stash) != DType::kF64)
    Unsupported("stash_type = ", stash);
  return {node.Add(Range{}, node.Inputs())};
}

// Column minus row, for each place in the last two axes of x.
ValueId DiagonalNumbers(Source& node, ValueId x) {
  const ValueId rows = node.ReshapeTo({-1, 1}, CountUpTo(node, ExtentOf(node, x, -2)));
  return node.Apply(Mode::kSub, {CountUpTo(node, ExtentOf(node, x, -1)), rows});
}

Outputs ImportEyeLike(Source& node) {
  const ValueId x = node.Input(0);
  Require(!node.type(x).ranked || node.Rank(x) == 2, "expected a matrix, got ", node.type(x));
  const std::optional<int64_t> dtype = node.Int("dtype");
  const ValueId chosen = node.IntVector({node.Int("k").value_or(0)});
  const ValueId marks = node.Apply(Mode::kEqual, {DiagonalNumbers(node, x), chosen});
  return {node.CastTo(dtype ? DTypeOf(*dtype) : node.dtype(x), marks)};
}

Outputs ImportTrilu(Source& node) {
  const ValueId x = node.Input(0);
  const ValueId given = node.OptionalInput(1);
  const ValueId edge = given == kNoValue ? node.IntVector({0}) : node.ReshapeTo({}, given);
  const ValueId numbers = DiagonalNumbers(node, x);
  const ValueId kept = node.Flag("upper", true) ? node.Apply(Mode::kLessEqual, {edge, numbers})
                                                : node.Apply(Mode::kLessEqual, {numbers, edge});
  return {node.Apply(Mode::kSelect, {kept, x, node.ScalarLike(x, 0)})};
}

// An index out of range marks nothing, as the standard says.
Outputs ImportOneHot(Source& node) {
  const int64_t axis = node.Int("axis").value_or(-1);
  const ValueId depth = node.ReshapeTo({}, node.CastTo(DType::kI64, node.Input(1)));
  ValueId indices = node.Add(Unsqueeze{.axes = {axis}}, {node.CastTo(DType::kI64, node.Input(0))});
  if (node.opset() >= 11 && !IsUnsigned(node.dtype(node.Input(0)))) {
    const ValueId from_end = node.Apply(Mode::kLess, {indices, node.ScalarLike(indices, 0)});
    indices =
        node.Apply(Mode::kSelect, {from_end, node.Apply(Mode::kAdd, {indices, depth}), indices});
  }
  const Outputs values = node.AddNode(Split{}, {node.ReshapeTo({2}, node.Input(2))});
  return {
      node.Apply(Mode::kSelect, {MarkIndices(node, indices, axis, depth), values[1], values[0]})};
}

const Importers kFamily = {
    {"Constant", ImportConstant}, {"ConstantOfShape", ImportConstantOfShape},
    {"EyeLike", ImportEyeLike},   {"Identity", ImportIdentity},
    {"OneHot", ImportOneHot},     {"Range", ImportRange},
    {"Trilu", ImportTrilu},
};

}  // namespace
}  // namespace relite::onnx
