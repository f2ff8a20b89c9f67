// Describes a DType to a kernel.
#pragma once

#include "dnn/core/dtype.h"
#include "dnn/cuda/elemwise/element.h"

namespace relite::cuda {

inline ElementType ElementTypeOf(DType dtype) {
  using enum ElementType::Kind;
  const auto size = static_cast<int>(SizeOf(dtype));
  if (IsFloat(dtype)) return {dtype == DType::kBF16 ? kBrainFloat : kFloat, size};
  if (IsInteger(dtype)) return {IsUnsigned(dtype) ? kUnsigned : kSigned, size};
  return {kBool, size};
}

}  // namespace relite::cuda
