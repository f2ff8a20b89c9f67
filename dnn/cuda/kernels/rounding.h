// For arithmetic that decides something, and must round as the reference does.
#pragma once

#include "dnn/cuda/kernels/kernel.h"

namespace relite::cuda {

// A product that is not fused into a later sum.
RELITE_DEVICE float Times(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fmul_rn(a, b);
#else
  return a * b;
#endif
}

}  // namespace relite::cuda
