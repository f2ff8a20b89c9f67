// Operators that take tensors apart and put them together.
#include "dnn/ops/pad.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/formats/onnx/choice.h"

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

Outputs ImportPad(Source& node) {
  const Pad pad = {Choice<Pad::Mode>(node, "mode", EnumNames(Pad::Mode{}))};
  const ValueId x = node.Input(0);
  if (node.opset() < 11) {
    const ValueId fill = node.ScalarLike(x, node.Float("value").value_or(0));
    return {node.Add(pad, {x, AsInput(node, "pads"), fill})};
  }
  ValueId fill = node.OptionalInput(2);
  // Some exporters leave an input out by making it empty.
  if (fill != kNoValue && node.type(fill).count() == 0) fill = kNoValue;
  return {node.Add(pad, {x, node.Input(1), fill, node.OptionalInput(3)})};
}

Outputs ImportCenterCropPad(Source& node) {
  using Mode = Elemwise::Mode;
  const ValueId x = node.Input(0);
  const ValueId axes = AsInput(node, "axes");
  ValueId extents = node.Add(Shape{}, {x});
  if (axes != kNoValue) extents = node.Add(Gather{}, {extents, axes});
  const ValueId growth = node.Apply(Mode::kSub, {node.CastTo(DType::kI64, node.Input(1)), extents});
  // Rounding toward zero leaves the odd unit to the end, whether it is added or removed.
  const ValueId begin = node.Apply(Mode::kDiv, {growth, node.IntVector({2})});
  const ValueId amounts = node.Add(Concat{}, {begin, node.Apply(Mode::kSub, {growth, begin})});
  return {node.Add(Pad{}, {x, amounts, kNoValue, axes})};
}

Outputs ImportTile(Source& node) { return {node.Add(Tile{}, node.Inputs())}; }

Outputs ImportDepthToSpace(Source& node) {
  const PixelShuffle shuffle = {.block = node.RequiredInt("blocksize"),
                                .adjacent_channels = ChoosesOther(node, "mode", "DCR", "CRD")};
  return {node.Add(shuffle, node.Inputs())};
}

Outputs ImportSpaceToDepth(Source& node) {
  const PixelShuffle shuffle = {
      .block = node.RequiredInt("blocksize"),
      .to_depth = true,
      .adjacent_channels = node.opset() >= 28 && ChoosesOther(node, "mode", "DCR", "CRD")};
  return {node.Add(shuffle, node.Inputs())};
}

const Importers kFamily = {
    {"CenterCropPad", ImportCenterCropPad},
    {"Concat", ImportConcat},
    {"DepthToSpace", ImportDepthToSpace},
    {"Gather", ImportGather},
    {"Pad", ImportPad},
    {"Slice", ImportSlice},
    {"SpaceToDepth", ImportSpaceToDepth},
    {"Split", ImportSplit},
    {"Tile", ImportTile},
};

}  // namespace
}  // namespace relite::onnx
