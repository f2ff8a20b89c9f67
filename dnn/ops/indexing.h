// NumPy's ways to read and write parts of a tensor. A negative index counts from the end, and one
// out of range is an error.
#pragma once

#include "dnn/ops/scatter.h"

namespace relite {

// Selects elements of x by one tensor of integers for each of `axes`, which ascend.
struct AxisIndices {
  enum class Form {
    // The indices broadcast together. Their shape takes the place of the axes if those are
    // neighbours, and otherwise comes first.
    kJoint,
    kMesh,         // Each is a vector, and selects along its own axis.
    kBatchedMesh,  // Each is a matrix, with such a vector for every entry of axis 0.
  };

  // Where the axes of x and of the indices lie in the selection.
  struct Selection {
    Dims shape;
    Dims of_x;  // Meaningless for an indexed axis.
    std::vector<Dims> of_indices;
  };

  Dims axes = {0};
  Form form = Form::kJoint;

  Selection Select(const TensorType& x, Operands indices) const;

  void Reflect(auto& visit) {
    visit("axes", axes);
    visit("form", form);
  }
};

constexpr auto EnumNames(AxisIndices::Form) {
  return std::to_array<std::string_view>({"joint", "mesh", "batched_mesh"});
}

// Inputs: x, then the indices.
struct GatherAxes : AxisIndices {
  static constexpr std::string_view kName = "GatherAxes";
  static constexpr Arity kInputs = {2, 1 + kMaxRank};

  TensorType Infer(Operands inputs) const;
};

// Inputs: x, updates that broadcast to what GatherAxes would read, then the indices.
struct ScatterAxes : AxisIndices {
  static constexpr std::string_view kName = "ScatterAxes";
  static constexpr Arity kInputs = {3, 2 + kMaxRank};

  ScatterMode reduction = ScatterMode::kReplace;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    AxisIndices::Reflect(visit);
    visit("reduction", reduction);
  }
};

// x with a slice replaced. Inputs: those of Slice, then updates that broadcast to the slice.
struct ScatterSlice {
  static constexpr std::string_view kName = "ScatterSlice";
  static constexpr Arity kInputs = {6, 6};
  static constexpr uint32_t kValueInputs = 0b11110;
  static constexpr int kUpdatesInput = 5;

  TensorType Infer(Operands inputs) const;
};

// Inputs: x, and a mask of its shape. Outputs: the elements whose mask compares true with `value`,
// their int32 row-major positions, and their count as an int64 vector of one element. The first two
// have room for all of x, with zeros in what is left.
struct TakeWhere {
  static constexpr std::string_view kName = "TakeWhere";
  static constexpr Arity kInputs = {2, 2};

  enum class Mode { kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual };

  Mode mode = Mode::kNotEqual;
  float value = 0;        // Converted to the mask's type.
  float epsilon = 1e-6f;  // Floats that are closer than this are equal.

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("mode", mode);
    visit("value", value);
    visit("epsilon", epsilon);
  }
};

constexpr auto EnumNames(TakeWhere::Mode) {
  return std::to_array<std::string_view>(
      {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"});
}

// Makes a vector into a diagonal of a square matrix of zeros, or reads that diagonal of a matrix.
struct Diag {
  static constexpr std::string_view kName = "Diag";
  static constexpr Arity kInputs = {1, 1};

  int64_t offset = 0;  // Of the columns from the rows.

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("offset", offset); }
};

// Inputs: x, and a vector of how often in a row each element appears along each axis.
struct Repeat {
  static constexpr std::string_view kName = "Repeat";
  static constexpr Arity kInputs = {2, 2};
  static constexpr uint32_t kValueInputs = 0b10;

  TensorType Infer(Operands inputs) const;
};

}  // namespace relite
