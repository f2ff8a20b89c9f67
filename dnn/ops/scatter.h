// Operators that read or write at places that a tensor of integers names. Unless one says
// otherwise, a negative index counts from the end. One out of range is an error.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// Inputs: x, and indices of the same rank. y[i, j] = x[indices[i, j], j] for axis 0, and so on.
struct GatherElements {
  static constexpr std::string_view kName = "GatherElements";
  static constexpr Arity kInputs = {2, 2};

  int64_t axis = 0;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("axis", axis); }
};

// Inputs: x, and indices whose last axis holds a place on x's first axes, which selects a slab.
// Both begin with `batch_axes` shared axes, which the places leave out.
struct GatherND {
  static constexpr std::string_view kName = "GatherND";
  static constexpr Arity kInputs = {2, 2};

  int64_t batch_axes = 0;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("batch_axes", batch_axes); }
};

// How an update combines with what is in its place. Updates apply in row-major order.
enum class ScatterMode { kReplace, kAdd, kMul, kMax, kMin };

constexpr auto EnumNames(ScatterMode) {
  return std::to_array<std::string_view>({"none", "add", "mul", "max", "min"});
}

// Inputs: x, indices, and updates for the elements that GatherElements would read.
struct ScatterElements {
  static constexpr std::string_view kName = "ScatterElements";
  static constexpr Arity kInputs = {3, 3};

  int64_t axis = 0;
  ScatterMode reduction = ScatterMode::kReplace;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("axis", axis);
    visit("reduction", reduction);
  }
};

// Inputs: x, indices, and updates for the elements that GatherND would read.
struct ScatterND {
  static constexpr std::string_view kName = "ScatterND";
  static constexpr Arity kInputs = {3, 3};

  ScatterMode reduction = ScatterMode::kReplace;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("reduction", reduction); }
};

// Overwrites a stretch of a cache along `axis`. Inputs: the cache, the update, and optionally where
// the stretch starts for each entry of axis 0, which cannot be negative and is 0 by default.
struct TensorScatter {
  static constexpr std::string_view kName = "TensorScatter";
  static constexpr Arity kInputs = {2, 3};

  int64_t axis = -2;
  bool circular = false;  // Positions wrap around.

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("axis", axis);
    visit("circular", circular);
  }
};

// Inputs: x (time, batch, ...), and for each sequence how many of its first steps to reverse.
struct ReverseSequence {
  static constexpr std::string_view kName = "ReverseSequence";
  static constexpr Arity kInputs = {2, 2};

  bool batch_first = false;  // x is (batch, time, ...).

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("batch_first", batch_first); }
};

}  // namespace relite
