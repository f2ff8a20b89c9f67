// Reads and replaces the activation of the operators that apply one as they store.
#pragma once

#include "dnn/ops/conv_transpose.h"
#include "dnn/ops/elemwise.h"
#include "dnn/ops/matmul.h"
#include "dnn/ops/quantized.h"

namespace relite {

// Whether the operator takes kBiasInput and kResidualInput.
inline bool IsProduct(const Op& op) { return op.As<Conv>() || op.As<MatMul>(); }

// Null if the operator has no place for one.
inline const Activation* ActivationOf(const Op& op) {
  if (const auto* conv = op.As<Conv>()) return &conv->activation;
  if (const auto* conv = op.As<ConvTranspose>()) return &conv->activation;
  if (const auto* matmul = op.As<MatMul>()) return &matmul->activation;
  if (const auto* conv = op.As<QuantizedConv>()) return &conv->activation;
  if (const auto* matmul = op.As<QuantizedMatMul>()) return &matmul->activation;
  if (const auto* elemwise = op.As<Elemwise>()) return &elemwise->activation;
  return nullptr;
}

inline Op WithActivation(const Op& op, const Activation& activation) {
  const auto with = [&](auto params) -> Op {
    params.activation = activation;
    return params;
  };
  if (const auto* conv = op.As<Conv>()) return with(*conv);
  if (const auto* conv = op.As<ConvTranspose>()) return with(*conv);
  if (const auto* matmul = op.As<MatMul>()) return with(*matmul);
  if (const auto* conv = op.As<QuantizedConv>()) return with(*conv);
  if (const auto* matmul = op.As<QuantizedMatMul>()) return with(*matmul);
  return with(op.Get<Elemwise>());
}

}  // namespace relite
