// Checks that several operators make of their inputs.
#pragma once

#include "dnn/core/operand.h"
#include "dnn/ops/activation.h"

namespace relite {

// Every present input from `first` on has one type, which is returned.
inline DType CommonDType(Operands inputs, int first = 0) {
  for (int i = first; i < inputs.size(); ++i) {
    Require(!inputs.has(i) || inputs[i].dtype == inputs[first].dtype,
            "the inputs must have one type, got ", inputs);
  }
  return inputs[first].dtype;
}

inline void RequireFloat(DType dtype) {
  Require(IsFloat(dtype), "expected a floating-point type, got ", dtype);
}

inline void RequireApplies(const Activation& activation, DType dtype) {
  if (activation && activation.kind != Activation::Kind::kRelu) RequireFloat(dtype);
}

// The operands that Conv and MatMul share after their two factors. The result is
// activation(product + bias + residual).
inline constexpr int kBiasInput = 2;      // A vector with one value per output channel.
inline constexpr int kResidualInput = 3;  // Broadcasts with the product.

inline TensorType InferEpilogue(Operands inputs, TensorType product, int64_t channels,
                                const Activation& activation) {
  RequireApplies(activation, product.dtype);
  if (inputs.has(kBiasInput)) {
    const Operand& bias = inputs[kBiasInput];
    Require(bias.rank() == 1 && MayEqual(bias.shape[0], channels), "expected a bias of ", channels,
            " values, got ", bias.type());
  }
  if (inputs.has(kResidualInput)) {
    product.shape = BroadcastShapes(product.shape, inputs[kResidualInput].shape);
  }
  return product;
}

}  // namespace relite
