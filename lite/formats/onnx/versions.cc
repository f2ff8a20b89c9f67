#include "lite/formats/onnx/versions.h"

#include <algorithm>
#include <utility>

namespace relite::onnx {
namespace {

using Entry = std::pair<std::string_view, int64_t>;

constexpr Entry kRedefined[] = {
    // These broadcast by other rules.
    {"Add", 7},
    {"And", 7},
    {"Div", 7},
    {"Equal", 7},
    {"Gemm", 7},
    {"Greater", 7},
    {"Less", 7},
    {"Mul", 7},
    {"Or", 7},
    {"PRelu", 7},
    {"Pow", 7},
    {"Sub", 7},
    {"Xor", 7},
    // These trained by default.
    {"BatchNormalization", 7},
    {"Dropout", 7},
    // These had other inputs, attributes or defaults.
    {"Cast", 6},
    {"Concat", 4},
    {"GRU", 7},
    {"GlobalLpPool", 2},
    {"LSTM", 7},
    {"LpPool", 2},
    {"Pad", 2},
    {"RNN", 7},
    {"Reshape", 5},
    {"Selu", 6},
    {"Split", 2},
    {"Tile", 6},
    {"Upsample", 7},
};

}  // namespace

int64_t OldestOpset(std::string_view type) {
  const Entry* found = std::ranges::find(kRedefined, type, &Entry::first);
  return found == std::end(kRedefined) ? 1 : found->second;
}

bool MeansWhatRuntimesDo(int64_t opset, std::string_view producer) {
  return opset >= 28 || producer == "pytorch" || producer == "onnx.quantize" ||
         producer == "onnxruntime.transformers";
}

}  // namespace relite::onnx
