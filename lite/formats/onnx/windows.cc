#include "lite/formats/onnx/windows.h"

namespace relite::onnx {
namespace {

// Some exporters write an empty string for the default.
std::string_view AutoPad(Source& node) {
  const std::string_view mode = node.String("auto_pad").value_or("");
  return mode.empty() ? "NOTSET" : mode;
}

}  // namespace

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

void CheckKernelShape(Source& node, ValueId filter) {
  const TensorType type = node.type(filter);
  if (const Dims size = node.PerAxis("kernel_shape"); !size.empty()) {
    TensorType stated = {type.dtype, {kUnknown, kUnknown}};
    for (const int64_t extent : size) stated.shape.push_back(extent);
    Require(MayEqual(stated, type), "kernel_shape ", size, " does not suit the filter ", type);
  }
}

Pool PoolOf(Source& node, PoolMode mode) {
  // With auto_pad = VALID, the standard's formula ignores ceil_mode. Its shape inference and ONNX
  // Runtime do not, and models were checked against those.
  return {mode, node.PerAxis("kernel_shape"), WindowOf(node), node.Flag("ceil_mode")};
}

PoolMode MeanModeOf(Source& node) {
  return node.Flag("count_include_pad") ? PoolMode::kMean : PoolMode::kMeanSkipPadding;
}

}  // namespace relite::onnx
