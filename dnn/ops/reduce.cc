#include "dnn/ops/reduce.h"

#include "dnn/ops/checks.h"
#include "dnn/ops/value_inputs.h"

namespace relite {
namespace {

const RegisterOps<Reduce, ArgReduce, Cumulate, Softmax> kOps;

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
  if (!axes.empty() || empty_means_none) return NormalizeAxes(axes, rank);
  Require(0 <= first_axis && first_axis <= rank, "axis ", first_axis, " is out of range for rank ",
          rank);
  return RowMajorOrder(rank).Sub(static_cast<int>(first_axis), rank);
}

Dims Reduce::ReducedAxes(Operands inputs) const {
  Reduce settled = *this;
  settled.axes = *KnownAxes(axes, inputs);
  return settled.ReducedAxes(inputs[0].rank());
}

TensorType Reduce::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  Require(x.dtype != DType::kBool || mode >= Mode::kMax, "only max and min reduce bool");
  if (KnownAxes(axes, inputs))
    return {x.dtype, ReducedShape(x.shape, ReducedAxes(inputs), keep_dims)};
  return keep_dims ? TensorType{x.dtype, Dims::Filled(x.rank(), kUnknown)}
                   : WithUnknownAxes(inputs, -1);
}

TensorType ArgReduce::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const int reduced = NormalizeAxis(axis, x.rank());
  Require(x.shape[reduced] != 0, "axis ", axis, " of ", x.type(), " is empty");
  return {DType::kI64, ReducedShape(x.shape, {reduced}, keep_dims)};
}

TensorType Cumulate::Infer(Operands inputs) const {
  Require(inputs[0].dtype != DType::kBool, "cannot accumulate bool");
  RequireOneInteger(inputs[1], "the axis");
  return inputs[0];
}

TensorType Softmax::Infer(Operands inputs) const {
  RequireFloat(inputs[0].dtype);
  NormalizeAxis(axis, inputs[0].rank());
  return inputs[0];
}

}  // namespace relite
