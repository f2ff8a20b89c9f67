// Constants and identities.
#include "dnn/ops/reshape.h"
#include "lite/formats/onnx/source.h"

namespace relite::onnx {
namespace {

Tensor ConstantValue(Source& node) {
  if (Tensor tensor = node.TensorAttribute("value")) return tensor;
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

// Outside training, the output is the input and the mask keeps everything.
Outputs ImportDropout(Source& node) {
  const ValueId x = node.Input(0);
  if (node.opset() < 12) {
    node.Ignore("ratio");
    return {x};  // These versions leave the mask undefined.
  }
  node.Ignore("seed");
  node.OptionalInput(1);  // The ratio.
  if (const ValueId training = node.OptionalInput(2); training != kNoValue) {
    const Tensor flag = node.constant(training);
    if (!flag || flag.ToInts() != std::vector<int64_t>{0}) Unsupported("training mode");
  }
  if (!node.has_output(1)) return {x};
  const ValueId keep = node.CastTo(DType::kBool, node.ScalarLike(x, 1));
  return {x, node.Add(Broadcast{}, {keep, node.Add(Shape{}, {x})})};
}

const Importers kFamily = {
    {"Constant", ImportConstant},
    {"ConstantOfShape", ImportConstantOfShape},
    {"Dropout", ImportDropout},
    {"Identity", ImportIdentity},
};

}  // namespace
}  // namespace relite::onnx
