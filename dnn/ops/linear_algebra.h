// Inverses, decompositions and cross products. Matrices lie in the last two axes.
#pragma once

#include "dnn/ops/recipe.h"

namespace relite {

// A singular matrix is an error.
struct MatrixInverse {
  static constexpr std::string_view kName = "MatrixInverse";
  static constexpr Arity kInputs = {1, 1};

  TensorType Infer(Operands inputs) const;
};

// The singular value decomposition of M by N matrices. With K = min(M, N), the outputs are U
// (..., M, K), the values (..., K) from the largest down, and transposed V (..., K, N). The signs
// of the vectors are arbitrary. A matrix that is not finite gives NaN.
struct Svd {
  static constexpr std::string_view kName = "Svd";
  static constexpr Arity kInputs = {1, 1};

  bool full_matrices = false;  // U and V are square.
  bool vectors = true;         // Or else the values are the only output.

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("full_matrices", full_matrices);
    visit("vectors", vectors);
  }
};

// The cross product of the vectors along one axis of each input. The other axes broadcast.
struct Cross {
  static constexpr std::string_view kName = "Cross";
  static constexpr Arity kInputs = {2, 2};

  int64_t axis_a = -1;
  int64_t axis_b = -1;
  int64_t output_axis = -1;

  TensorType Infer(Operands inputs) const;
  Recipe Expand(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("axis_a", axis_a);
    visit("axis_b", axis_b);
    visit("output_axis", output_axis);
  }
};

}  // namespace relite
