// Operators that read or change shapes.
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "lite/formats/onnx/expansions.h"

namespace relite::onnx {
namespace {

Outputs ImportShape(Source& node) {
  const Shape shape = {node.Int("start").value_or(0), node.Int("end").value_or(kMaxRank)};
  return {node.Add(shape, node.Inputs())};
}

Outputs ImportSize(Source& node) {
  const Reduce product = {.mode = Reduce::Mode::kProduct, .keep_dims = false};
  return {node.Add(product, {node.Add(Shape{}, node.Inputs())})};
}

Outputs ImportReshape(Source& node) {
  return {node.Add(Reshape{.zero_copies = !node.Flag("allowzero")}, node.Inputs())};
}

Outputs ImportFlatten(Source& node) {
  return {node.Add(Flatten{.axis = node.Int("axis").value_or(1)}, node.Inputs())};
}

template <typename Params>
Outputs ImportWithAxes(Source& node) {
  return {AxesOperand::Read(node, 13).Apply(node, Params{}, node.Input(0))};
}

Outputs ImportTranspose(Source& node) {
  return {node.Add(Transpose{node.PerAxis("perm")}, node.Inputs())};
}

Outputs ImportExpand(Source& node) { return {node.Add(Broadcast{}, node.Inputs())}; }

const Importers kFamily = {
    {"Expand", ImportExpand},       {"Flatten", ImportFlatten},
    {"Reshape", ImportReshape},     {"Shape", ImportShape},
    {"Size", ImportSize},           {"Squeeze", ImportWithAxes<Squeeze>},
    {"Transpose", ImportTranspose}, {"Unsqueeze", ImportWithAxes<Unsqueeze>},
};

}  // namespace
}  // namespace relite::onnx
