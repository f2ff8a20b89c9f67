// The views of an operator's outputs, one after the other.
#pragma once

#include "dnn/core/op.h"
#include "dnn/ops/slice.h"

namespace relite {

// Asking a Split for each of its parts would sum the sizes before that part every time.
class ViewSequence {
 public:
  ViewSequence(const Op& op, Operands inputs) : op_(op), inputs_(inputs) {}

  // As Op::ViewOf. An output without elements may be left out. Only a Split has several.
  std::optional<View> Next(const Dims& shape) {
    const auto* split = op_.As<Split>();
    if (split == nullptr) return op_.ViewOf(inputs_, 0, shape);
    const Operand& x = inputs_[0];
    const int axis = NormalizeAxis(split->axis, x.rank());
    const View view = {first_ * x.strides[axis], x.strides};
    first_ += shape[axis];
    return view;
  }

 private:
  const Op& op_;
  Operands inputs_;
  int64_t first_ = 0;
};

}  // namespace relite
