// Operators that take tensors apart and put them together.
#include "dnn/ops/slice.h"
#include "lite/formats/onnx/source.h"

namespace relite::onnx {
namespace {

// An attribute that later versions take as an input. kNoValue if the node lacks it.
ValueId AsInput(Source& node, std::string_view attribute) {
  const std::optional<std::vector<int64_t>> values = node.Ints(attribute);
  return values ? node.Constant(Tensor::FromInts({std::ssize(*values)}, *values)) : kNoValue;
}

Outputs ImportSlice(Source& node) {
  const ValueId x = node.Input(0);
  if (node.opset() < 10) {
    return {node.Add(Slice{},
                     {x, AsInput(node, "starts"), AsInput(node, "ends"), AsInput(node, "axes")})};
  }
  return {node.Add(
      Slice{}, {x, node.Input(1), node.Input(2), node.OptionalInput(3), node.OptionalInput(4)})};
}

Outputs ImportSplit(Source& node) {
  const auto parts = static_cast<int64_t>(node.output_count());
  Require(node.Int("num_outputs").value_or(parts) == parts, "num_outputs differs from the ", parts,
          " outputs");
  const ValueId sizes = node.opset() < 13 ? AsInput(node, "split") : node.OptionalInput(1);
  return node.AddNode(Split{node.Int("axis").value_or(0), parts}, {node.Input(0), sizes});
}

Outputs ImportConcat(Source& node) {
  return {node.Add(Concat{node.RequiredInt("axis")}, node.Inputs())};
}

Outputs ImportGather(Source& node) {
  return {node.Add(Gather{node.Int("axis").value_or(0)}, node.Inputs())};
}

const Importers kFamily = {
    {"Concat", ImportConcat},
    {"Gather", ImportGather},
    {"Slice", ImportSlice},
    {"Split", ImportSplit},
};

}  // namespace
}  // namespace relite::onnx
