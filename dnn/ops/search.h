// Operators that pick elements by their values. Where the data decide how many they pick, an output
// has room for the most there can be and zeros in what is left, and the last output is an int64
// vector whose one element is the count. NaN counts as one value above all others.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// Inputs: x, and k as one element. Outputs: the k largest elements along `axis` from the largest
// on, and their int64 positions. Of equal elements, the earlier comes first.
struct TopK {
  static constexpr std::string_view kName = "TopK";
  static constexpr Arity kInputs = {2, 2};
  static constexpr uint32_t kValueInputs = 0b10;

  int64_t axis = -1;
  bool smallest = false;

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("axis", axis);
    visit("smallest", smallest);
  }
};

// Outputs: an int64 matrix with a column for the place of each element that is not zero, in
// row-major order, and the count.
struct NonZero {
  static constexpr std::string_view kName = "NonZero";
  static constexpr Arity kInputs = {1, 1};

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const;
};

// Groups the equal slabs along `axis`. The outputs are int64 vectors: the position of each group's
// first slab, the group of each slab, the size of each group, and the count of groups.
struct Unique {
  static constexpr std::string_view kName = "Unique";
  static constexpr Arity kInputs = {1, 1};

  int64_t axis = 0;
  bool sorted = true;  // Groups ascend by value, or else by their first slab's position.

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("axis", axis);
    visit("sorted", sorted);
  }
};

// Keeps, from the highest score down, each box that overlaps none kept before it for its class.
// Inputs: boxes (N, B, 4), scores (N, classes, B), the most boxes to keep for a class, and
// optionally the largest intersection over union to allow (by default 0) and a score to exceed.
// Outputs: int64 rows of (batch, class, box), and the count.
struct NonMaxSuppression {
  static constexpr std::string_view kName = "NonMaxSuppression";
  static constexpr Arity kInputs = {3, 5};
  static constexpr uint32_t kValueInputs = 0b100;
  static constexpr int kLimitInput = 2, kOverlapInput = 3, kScoreInput = 4;

  bool centered = false;  // A box is its centre and its size, or else two opposite corners.

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const;
  void Reflect(auto& visit) { visit("centered", centered); }
};

}  // namespace relite
