// Operators that take tensors apart and put them together.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// Inputs: x, then the vectors begin and end, and optionally axes and step. As in Python, negative
// bounds count from the end and bounds past either end are clamped; a backward slice that
// begins before the first element begins at it, as in ONNX.
struct Slice {
  static constexpr std::string_view kName = "Slice";
  static constexpr Arity kInputs = {3, 5};
  static constexpr uint32_t kValueInputs = 0b11110;

  TensorType Infer(Operands inputs) const;
  static std::optional<View> ViewOf(Operands inputs, int output, const Dims& shape);
};

// Inputs: x, and optionally the parts' sizes as a vector. Without them, the parts have the size
// ceil(extent / parts), and the last takes what is left.
struct Split {
  static constexpr std::string_view kName = "Split";
  static constexpr Arity kInputs = {1, 2};
  static constexpr uint32_t kValueInputs = 0b10;

  int64_t axis = 0;
  int64_t parts = 2;

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const;
  std::optional<View> ViewOf(Operands inputs, int output, const Dims& shape) const;

  void Reflect(auto& visit) {
    visit("axis", axis);
    visit("parts", parts);
  }
};

struct Concat {
  static constexpr std::string_view kName = "Concat";
  static constexpr Arity kInputs = {1, Arity::kAny};

  int64_t axis = 0;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("axis", axis); }
};

// Inputs: x, and integer indices along `axis`, whose shape replaces that axis. Negative indices
// count from the end, and one out of range is an error.
struct Gather {
  static constexpr std::string_view kName = "Gather";
  static constexpr Arity kInputs = {2, 2};

  int64_t axis = 0;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("axis", axis); }
};

}  // namespace relite
