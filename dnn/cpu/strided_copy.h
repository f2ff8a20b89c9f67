// Copies a tensor of any type from one set of strides to another.
#pragma once

#include "dnn/core/tensor.h"
#include "dnn/cpu/copy_kernel.h"
#include "dnn/cpu/loop_nest.h"

namespace relite::cpu {

// The fastest kernel for these extents and strides.
CopyKernel CopyKernelFor(Isa isa, int64_t element_size, const CopyPlane& plane);

inline void CopyFloats(Isa isa, const CopyPlane& plane, const float* from, float* to) {
  CopyKernelFor(isa, sizeof(float), plane)(plane, from, to);
}

class StridedCopy {
 public:
  // The tensor is not empty.
  StridedCopy(const TensorType& type, const Dims& from_strides, const Dims& to_strides, Isa isa);

  void Run(const Handle& handle, const void* from, void* to) const;

 private:
  CopyPlane PlaneOf(int64_t rows, int64_t columns) const;

  LoopNest nest_;
  int64_t element_size_;
  Isa isa_;
  int64_t most_columns_;
};

}  // namespace relite::cpu
