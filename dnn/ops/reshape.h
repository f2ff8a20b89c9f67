// Views that change how the axes see the elements.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// What the views that keep the row-major order of the elements have in common.
struct RowMajorView {
  static std::optional<View> ViewOf(Operands inputs, int output, const Dims& shape);
};

struct Identity : RowMajorView {
  static constexpr std::string_view kName = "Identity";
  static constexpr Arity kInputs = {1, 1};

  TensorType Infer(Operands inputs) const { return inputs[0]; }
};

// Inputs: x, and the new shape as a vector, in which one -1 stands for what is left over.
struct Reshape : RowMajorView {
  static constexpr std::string_view kName = "Reshape";
  static constexpr Arity kInputs = {2, 2};
  static constexpr uint32_t kValueInputs = 0b10;
  static constexpr int64_t kNoAxis = kMaxRank;

  bool zero_copies = false;         // A 0 stands for x's extent on the same axis.
  int64_t inferred_axis = kNoAxis;  // This entry counts as -1, whatever it holds.

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("zero_copies", zero_copies);
    visit("inferred_axis", inferred_axis);
  }
};

// A matrix whose rows are the axes before `axis`, which may equal the rank.
struct Flatten : RowMajorView {
  static constexpr std::string_view kName = "Flatten";
  static constexpr Arity kInputs = {1, 1};

  int64_t axis = 1;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("axis", axis); }
};

// Removes axes of extent 1: those listed, or all if none is.
// Inputs: x, and optionally a vector that takes the place of `axes`.
struct Squeeze : RowMajorView {
  static constexpr std::string_view kName = "Squeeze";
  static constexpr Arity kInputs = {1, 2};
  static constexpr uint32_t kValueInputs = 0b10;

  Dims axes;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("axes", axes); }
};

// Inserts axes of extent 1, at places that count in the output. The inputs are as for Squeeze.
struct Unsqueeze : RowMajorView {
  static constexpr std::string_view kName = "Unsqueeze";
  static constexpr Arity kInputs = {1, 2};
  static constexpr uint32_t kValueInputs = 0b10;

  Dims axes;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("axes", axes); }
};

// Output axis i is input axis order[i]. No order reverses the axes.
struct Transpose {
  static constexpr std::string_view kName = "Transpose";
  static constexpr Arity kInputs = {1, 1};

  Dims order;

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands inputs) const;
  std::optional<View> ViewOf(Operands inputs, int output, const Dims& shape) const;
  void Reflect(auto& visit) { visit("order", order); }
};

// The elements whose indices agree on two axes. The second of them goes.
struct Diagonal {
  static constexpr std::string_view kName = "Diagonal";
  static constexpr Arity kInputs = {1, 1};

  Dims axes = {0, 1};

  TensorType Infer(Operands inputs) const;
  std::optional<View> ViewOf(Operands inputs, int output, const Dims& shape) const;
  void Reflect(auto& visit) { visit("axes", axes); }
};

// Inputs: x, and a shape as a vector. The two shapes broadcast.
struct Broadcast {
  static constexpr std::string_view kName = "Broadcast";
  static constexpr Arity kInputs = {2, 2};
  static constexpr uint32_t kValueInputs = 0b10;

  TensorType Infer(Operands inputs) const;
  static std::optional<View> ViewOf(Operands inputs, int output, const Dims& shape);
};

// The input's extents from axis `begin` up to but excluding `end`, as an int64 vector. Negative
// bounds count from the end, and both are clamped to the rank.
struct Shape {
  static constexpr std::string_view kName = "Shape";
  static constexpr Arity kInputs = {1, 1};
  static constexpr bool kReadsOnlyShapes = true;

  int64_t begin = 0;
  int64_t end = kMaxRank;

  Dims Extents(const Dims& shape) const;
  TensorType Infer(Operands inputs) const {
    return {DType::kI64, {Extents(inputs[0].shape).size()}};
  }
  TensorType InferUnranked(Operands) const { return {DType::kI64, {kUnknown}}; }

  void Reflect(auto& visit) {
    visit("begin", begin);
    visit("end", end);
  }
};

}  // namespace relite
