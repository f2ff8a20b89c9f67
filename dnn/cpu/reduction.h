// Reduces some axes of a float32 tensor with any strides.
#pragma once

#include "dnn/core/operand.h"
#include "dnn/cpu/loop_nest.h"
#include "dnn/cpu/reduce_kernel.h"

namespace relite::cpu {

class Reduction {
 public:
  // `y` may keep the reduced axes or drop them. `x` is not empty.
  Reduction(Reduce::Mode mode, const Operand& x, const Dims& axes, const Operand& y, Isa isa);

  void Run(const Handle& handle, const float* x, float* y) const;

 private:
  double Join(double total, float part) const;
  void ReduceRows(const float* x, float* y) const;
  void ReduceColumns(const float* x, int64_t columns, float* y) const;

  Reduce::Mode mode_;
  ReduceKernels kernels_;
  LoopNest kept_;     // Over x and y.
  LoopNest reduced_;  // Over x.
  int64_t length_;    // The elements behind each result.
  double scale_;
};

}  // namespace relite::cpu
