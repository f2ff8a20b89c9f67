// Operators that pick elements by their values. Where the data decide how many they pick, an output
// has room for the most there can be and zeros in what is left, and the last output is an int64
// vector whose one element is the count. NaN counts as one value above all others.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// Inputs: x, and k as one element, or nothing to sort the whole axis. Outputs: the k largest
// elements along `axis` from the largest on, and their int64 positions.
struct TopK {
  static constexpr std::string_view kName = "TopK";
  static constexpr Arity kInputs = {1, 2};
  static constexpr uint32_t kValueInputs = 0b10;

  struct Choice {
    int64_t k;
    bool smallest, last_wins;
  };

  int64_t axis = -1;
  bool smallest = false;
  bool last_wins = false;  // Of equal elements, the later comes first.
  // MegEngine's rule, in place of those two: a positive k means `smallest`, a negative one
  // `last_wins`, and either may exceed the axis.
  bool signed_k = false;
  bool kth_only = false;  // Gives only the last of the k.

  // Needs the value of k.
  Choice ChoiceFor(Operands inputs) const;
  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("axis", axis);
    visit("smallest", smallest);
    visit("last_wins", last_wins);
    visit("signed_k", signed_k);
    visit("kth_only", kth_only);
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

// The same for lists of boxes (N, B, 4) that are already in order, as rows of (x1, y1, x2, y2). In
// float32, a box hides another if intersection > union * overlap. Outputs, as int32: the kept
// boxes' positions (N, limit), padded with the last one, and their number in each list.
struct KeepBoxes {
  static constexpr std::string_view kName = "KeepBoxes";
  static constexpr Arity kInputs = {1, 1};

  float overlap = 0.5f;
  int64_t limit = 1;

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("overlap", overlap);
    visit("limit", limit);
  }
};

}  // namespace relite
