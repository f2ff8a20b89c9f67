#include "dnn/ops/reduce.h"

#include "dnn/ops/checks.h"

namespace relite {
namespace {

const RegisterOps<Reduce, ArgReduce, Softmax> kOps;

Dims ReducedShape(const Dims& shape, const Dims& axes, bool keep_dims) {
  Dims result;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!axes.contains(axis)) {
      result.push_back(shape[axis]);
    } else if (keep_dims) {
      result.push_back(1);
    }
  }
  return result;
}

}  // namespace

Dims Reduce::ReducedAxes(int rank) const {
  if (!axes.empty()) return NormalizeAxes(axes, rank);
  Require(0 <= first_axis && first_axis <= rank, "axis ", first_axis, " is out of range for rank ",
          rank);
  return RowMajorOrder(rank).Sub(static_cast<int>(first_axis), rank);
}

TensorType Reduce::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  Require(x.dtype != DType::kBool || mode >= Mode::kMax, "only max and min reduce bool");
  return {x.dtype, ReducedShape(x.shape, ReducedAxes(x.rank()), keep_dims)};
}

TensorType ArgReduce::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const int reduced = NormalizeAxis(axis, x.rank());
  Require(x.shape[reduced] != 0, "axis ", axis, " of ", x.type(), " is empty");
  return {DType::kI64, ReducedShape(x.shape, {reduced}, keep_dims)};
}

TensorType Softmax::Infer(Operands inputs) const {
  RequireFloat(inputs[0].dtype);
  NormalizeAxis(axis, inputs[0].rank());
  return inputs[0];
}

}  // namespace relite
