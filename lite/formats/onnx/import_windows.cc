// Convolution and pooling.
#include "dnn/ops/conv.h"
#include "dnn/ops/conv_transpose.h"
#include "dnn/ops/pool.h"
#include "dnn/ops/sample.h"
#include "dnn/ops/scatter.h"
#include "dnn/ops/unpool.h"
#include "lite/formats/onnx/parts.h"
#include "lite/formats/onnx/scope.h"
#include "lite/formats/onnx/source.h"
#include "lite/formats/onnx/versions.h"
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

Outputs ImportDeformConv(Source& node) {
  CheckKernelShape(node, node.Input(1));
  const DeformConv conv = {WindowOf(node), node.Int("group").value_or(1),
                           node.Int("offset_group").value_or(1)};
  Require(conv.offset_groups > 0, "there cannot be ", conv.offset_groups, " offset groups");
  return {node.Add(conv, {node.Input(0), node.Input(1), node.Input(2), node.OptionalInput(3),
                          node.OptionalInput(4)})};
}

Outputs ImportMaxPool(Source& node) {
  const MaxPoolIndices indices = {PoolOf(node, PoolMode::kMax), node.Flag("storage_order")};
  return {node.Add(indices.pool, {node.Input(0)}),
          node.has_output(1) ? node.Add(indices, {node.Input(0)}) : kNoValue};
}

Outputs ImportAveragePool(Source& node) {
  return {node.Add(PoolOf(node, MeanModeOf(node)), {node.Input(0)})};
}

Outputs ImportLpPool(Source& node) {
  const LpPool lp = {PoolOf(node, PoolMode::kMean), node.Int("p").value_or(2)};
  Require(!lp.pool.size.empty(), "attribute kernel_shape is missing");
  return {node.Add(lp, {node.Input(0)})};
}

Outputs ImportGlobalLpPool(Source& node) {
  return {node.Add(LpPool{.p = node.Int("p").value_or(2)}, {node.Input(0)})};
}

Outputs ImportMaxUnpool(Source& node) {
  const MaxUnpool unpool = {node.PerAxis("kernel_shape"), WindowOf(node)};
  const ValueId x = node.Input(0);
  const ValueId indices = node.Input(1);
  const ValueId shape = node.OptionalInput(2);
  if (shape == kNoValue || !MeansWhatRuntimesDo(node.opset(), node.scope().producer()))
    return {node.Add(unpool, {x, indices, shape})};
  // The indices count in the given shape.
  const ValueId zeros = node.ReshapeTo({-1}, FilledLike(node, x, 0, shape));
  const ValueId flat =
      node.Add(ScatterElements{}, {zeros, node.ReshapeTo({-1}, indices), node.ReshapeTo({-1}, x)});
  return {node.Add(Reshape{}, {flat, shape})};
}

Outputs ImportCol2Im(Source& node) { return {node.Add(Col2Im{WindowOf(node)}, node.Inputs())}; }

const Importers kFamily = {
    {"AveragePool", ImportAveragePool},
    {"Col2Im", ImportCol2Im},
    {"Conv", ImportConv},
    {"ConvTranspose", ImportConvTranspose},
    {"DeformConv", ImportDeformConv},
    {"GlobalLpPool", ImportGlobalLpPool},
    {"LpPool", ImportLpPool},
    {"MaxPool", ImportMaxPool},
    {"MaxUnpool", ImportMaxUnpool},
};

}  // namespace
}  // namespace relite::onnx
