// The two types that kernels store floats as.
#pragma once

#include "dnn/core/operand.h"
#include "dnn/cuda/kernels/kernel.h"

namespace relite::cuda {

inline const char* DeclineUnlessFloat(const Operand& operand) {
  const bool fits = operand.dtype == DType::kF32 || operand.dtype == DType::kF16;
  return fits ? nullptr : "takes only float32 and float16";
}

// Calls `body(T{})` with float or Half.
template <typename Body>
auto VisitFloat(DType dtype, const Body& body) {
  return dtype == DType::kF16 ? body(Half{}) : body(float{});
}

}  // namespace relite::cuda
