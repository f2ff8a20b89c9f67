// Matrix products and determinants.
#pragma once

#include "dnn/core/op.h"
#include "dnn/ops/checks.h"

namespace relite {

// Inputs: a (..., M, K), b (..., K, N), and optionally a bias of N values and a residual. The
// leading axes broadcast. A transposed factor is stored with its last two axes swapped.
struct MatMul {
  static constexpr std::string_view kName = "MatMul";
  static constexpr Arity kInputs = {2, 4};

  bool transpose_a = false;
  bool transpose_b = false;
  Activation activation;

  // The factors as they are multiplied: any transpose is applied to the shape and the strides.
  Operand Left(Operands inputs) const;
  Operand Right(Operands inputs) const;

  TensorType Infer(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const;

  void Reflect(auto& visit) {
    visit("transpose_a", transpose_a);
    visit("transpose_b", transpose_b);
    activation.Reflect(visit);
  }
};

// The determinant of each square matrix in the last two axes.
struct Determinant {
  static constexpr std::string_view kName = "Determinant";
  static constexpr Arity kInputs = {1, 1};

  TensorType Infer(Operands inputs) const;
};

}  // namespace relite
