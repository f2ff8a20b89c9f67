// Reading and writing at places that a tensor names.
#include "dnn/ops/scatter.h"
#include "lite/formats/onnx/choice.h"

namespace relite::onnx {
namespace {

Outputs ImportGatherElements(Source& node) {
  return {node.Add(GatherElements{node.Int("axis").value_or(0)}, node.Inputs())};
}

Outputs ImportGatherND(Source& node) {
  return {node.Add(GatherND{node.Int("batch_dims").value_or(0)}, node.Inputs())};
}

ScatterMode ReductionOf(Source& node) {
  return Choice<ScatterMode>(node, "reduction", EnumNames(ScatterMode{}));
}

Outputs ImportScatterElements(Source& node) {
  return {
      node.Add(ScatterElements{node.Int("axis").value_or(0), ReductionOf(node)}, node.Inputs())};
}

Outputs ImportScatterND(Source& node) {
  return {node.Add(ScatterND{ReductionOf(node)}, node.Inputs())};
}

Outputs ImportTensorScatter(Source& node) {
  const TensorScatter scatter = {node.Int("axis").value_or(-2),
                                 ChoosesOther(node, "mode", "linear", "circular")};
  return {node.Add(scatter, {node.Input(0), node.Input(1), node.OptionalInput(2)})};
}

Outputs ImportReverseSequence(Source& node) {
  const bool batch_first = node.Flag("time_axis");
  Require(node.Flag("batch_axis", true) != batch_first, "batch_axis and time_axis must differ");
  return {node.Add(ReverseSequence{batch_first}, node.Inputs())};
}

const Importers kFamily = {
    {"GatherElements", ImportGatherElements},   {"GatherND", ImportGatherND},
    {"ReverseSequence", ImportReverseSequence}, {"Scatter", ImportScatterElements},
    {"ScatterElements", ImportScatterElements}, {"ScatterND", ImportScatterND},
    {"TensorScatter", ImportTensorScatter},
};

}  // namespace
}  // namespace relite::onnx
