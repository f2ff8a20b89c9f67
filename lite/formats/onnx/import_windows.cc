// Convolution and pooling.
#include "dnn/ops/conv.h"
#include "dnn/ops/conv_transpose.h"
#include "dnn/ops/pool.h"
#include "lite/formats/onnx/source.h"

namespace relite::onnx {
namespace {

// Some exporters write an empty string for the default.
std::string_view AutoPad(Source& node) {
  const std::string_view mode = node.String("auto_pad").value_or("");
  return mode.empty() ? "NOTSET" : mode;
}

Window WindowOf(Source& node) {
  Window window = {node.PerAxis("strides"), node.PerAxis("dilations")};
  const std::vector<int64_t> pads = node.Ints("pads").value_or(std::vector<int64_t>());
  Require(pads.size() % 2 == 0, "pads must have two entries per axis");
  const std::string_view mode = AutoPad(node);
  if (mode == "NOTSET") {
    window.pad_begin = Dims(std::span(pads).first(pads.size() / 2));
    window.pad_end = Dims(std::span(pads).last(pads.size() / 2));
    return window;
  }
  if (std::ranges::any_of(pads, [](int64_t pad) { return pad != 0; })) {
    Unsupported("pads together with auto_pad");
  }
  if (mode == "SAME_UPPER") {
    window.padding = Window::Padding::kSameUpper;
  } else if (mode == "SAME_LOWER") {
    window.padding = Window::Padding::kSameLower;
  } else if (mode != "VALID") {
    Unsupported("auto_pad = ", Quoted(mode));
  }
  return window;
}

// The input, the filter and any bias.
std::vector<ValueId> ConvInputs(Source& node) {
  const ValueId filter = node.Input(1);
  const TensorType type = node.type(filter);
  if (const Dims size = node.PerAxis("kernel_shape"); !size.empty()) {
    TensorType stated = {type.dtype, {kUnknown, kUnknown}};
    for (const int64_t extent : size) stated.shape.push_back(extent);
    Require(MayEqual(stated, type), "kernel_shape ", size, " does not suit the filter ", type);
  }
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
  const Pool pool = {mode, node.PerAxis("kernel_shape"), WindowOf(node), node.Flag("ceil_mode")};
  // The standard's formula and its shape inference give different sizes for this.
  if (pool.ceil_mode && AutoPad(node) == "VALID") Unsupported("ceil_mode with auto_pad = VALID");
  return {node.Add(pool, {node.Input(0)})};
}

Outputs ImportMaxPool(Source& node) {
  node.Ignore("storage_order");  // Of the indices, which are not computed.
  return AddPool(node, PoolMode::kMax);
}

Outputs ImportAveragePool(Source& node) {
  return AddPool(node,
                 node.Flag("count_include_pad") ? PoolMode::kMean : PoolMode::kMeanSkipPadding);
}

const Importers kFamily = {
    {"AveragePool", ImportAveragePool},
    {"Conv", ImportConv},
    {"ConvTranspose", ImportConvTranspose},
    {"MaxPool", ImportMaxPool},
};

}  // namespace
}  // namespace relite::onnx
