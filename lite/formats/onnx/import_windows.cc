// Convolution and pooling.
#include "dnn/ops/conv.h"
#include "dnn/ops/conv_transpose.h"
#include "dnn/ops/pool.h"
#include "lite/formats/onnx/source.h"
#include "lite/formats/onnx/windows.h"

namespace relite::onnx {
namespace {

// The input, the filter and any bias.
std::vector<ValueId> ConvInputs(Source& node) {
  const ValueId filter = node.Input(1);
  CheckKernelShape(node, filter);
  std::vector<ValueId> inputs = {node.Input(0), filter};
  if (const ValueId bias = node.OptionalInput(2); bias != kNoValue) inputs.push_back(bias);
  return inputs;
}

Outputs ImportConv(Source& node) {
  return {node.Add(Conv{WindowOf(node), node.Int("group").value_or(1)}, ConvInputs(node))};
}

Outputs ImportConvTranspose(Source& node) {
  ConvTranspose conv = {WindowOf(node), node.Int("group").value_or(1),
                        node.PerAxis("output_padding")};
  std::vector<ValueId> inputs = ConvInputs(node);
  if (const Dims size = node.PerAxis("output_shape"); !size.empty()) {
    // The size decides the padding, whose odd unit goes first in every mode but SAME_UPPER.
    if (conv.window.padding == Window::Padding::kExplicit)
      conv.window.padding = Window::Padding::kSameLower;
    inputs.resize(ConvTranspose::kSizeInput, kNoValue);
    inputs.push_back(node.IntVector(size));
  }
  return {node.Add(conv, inputs)};
}

Outputs AddPool(Source& node, PoolMode mode) {
  return {node.Add(PoolOf(node, mode), {node.Input(0)})};
}

Outputs ImportMaxPool(Source& node) {
  node.Ignore("storage_order");  // Of the indices, which are not computed.
  return AddPool(node, PoolMode::kMax);
}

Outputs ImportAveragePool(Source& node) { return AddPool(node, MeanModeOf(node)); }

const Importers kFamily = {
    {"AveragePool", ImportAveragePool},
    {"Conv", ImportConv},
    {"ConvTranspose", ImportConvTranspose},
    {"MaxPool", ImportMaxPool},
};

}  // namespace
}  // namespace relite::onnx
