// Normalizations.
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "lite/formats/onnx/source.h"

namespace relite::onnx {
namespace {

template <bool kLog>
Outputs ImportSoftmax(Source& node) {
  const ValueId x = node.Input(0);
  if (node.opset() >= 13) return {node.Add(Softmax{node.Int("axis").value_or(-1), kLog}, {x})};
  // Earlier versions normalize over all axes from `axis` on.
  const int64_t axis = node.Int("axis").value_or(1);
  if (axis == -1 || axis == node.type(x).rank() - 1) return {node.Add(Softmax{-1, kLog}, {x})};
  const ValueId rows = node.Add(Softmax{-1, kLog}, {node.Add(Flatten{.axis = axis}, {x})});
  return {node.Add(Reshape{}, {rows, node.Add(Shape{}, {x})})};
}

Outputs ImportBatchNormalization(Source& node) {
  // Before opset 14, asking for the statistics is what selects training.
  bool training = node.Flag("training_mode");
  for (size_t i = 1; i < node.output_count(); ++i) training |= node.has_output(i);
  if (training) Unsupported("training mode");
  node.Ignore("momentum");

  std::vector<ValueId> inputs = node.Inputs();
  // Without `spatial`, the statistics already have the shape of one sample.
  if (node.opset() >= 9 || node.Flag("spatial", true)) {
    Dims per_channel = Dims::Filled(std::max(node.Rank(inputs[0]) - 1, 1), 1);
    per_channel[0] = -1;
    for (size_t i = 1; i < inputs.size(); ++i) inputs[i] = node.ReshapeTo(per_channel, inputs[i]);
  }
  return {node.Add(BatchNorm{node.Float("epsilon").value_or(1e-5f)}, inputs)};
}

const Importers kFamily = {
    {"BatchNormalization", ImportBatchNormalization},
    {"LogSoftmax", ImportSoftmax<true>},
    {"Softmax", ImportSoftmax<false>},
};

}  // namespace
}  // namespace relite::onnx
