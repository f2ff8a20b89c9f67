#include "dnn/ops/pool.h"

#include "dnn/ops/checks.h"

namespace relite {
namespace {

const RegisterOps<Pool, MaxPoolIndices, LpPool, AdaptivePool> kOps;

void RequireReducible(PoolMode mode, DType dtype) {
  Require(mode == PoolMode::kMax || IsFloat(dtype) || dtype == DType::kI8 || dtype == DType::kU8,
          "a mean needs a floating-point type, int8 or uint8, got ", dtype);
}

}  // namespace

TensorType Pool::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  RequireReducible(mode, x.dtype);
  Require(!size.contains(kUnknown), "a window cannot have size ", size);
  const std::vector<WindowAxis> axes = Axes(x.shape);
  for (const WindowAxis& axis : axes) {
    if (axis.output == kUnknown) continue;
    // A window that lay wholly in the padding would have nothing to reduce.
    Require(axis.input > 0, "cannot pool ", x.type());
    Require(std::max(axis.pad_begin, axis.pad_end) < axis.span(),
            "the padding must be smaller than the window, which spans ", axis.span());
  }
  return {x.dtype, WindowedShape(x.shape[0], x.shape[1], axes)};
}

TensorType MaxPoolIndices::Infer(Operands inputs) const {
  Require(pool.mode == PoolMode::kMax, "only maxima have indices");
  return {DType::kI64, pool.Infer(inputs).shape};
}

Pool LpPool::Sized(const Dims& x) const {
  if (!pool.size.empty()) return pool;
  Require(x.size() >= 3, "expected an input of rank 3 or more, got rank ", x.size());
  return {.size = x.Sub(2, x.size())};
}

TensorType LpPool::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  RequireFloat(x.dtype);
  Require(p > 0, "p must be positive, got ", p);
  const Pool sized = Sized(x.shape);
  if (!pool.size.empty() || !sized.size.contains(kUnknown)) return sized.Infer(inputs);
  TensorType y = x;
  std::fill(y.shape.begin() + 2, y.shape.end(), 1);
  return y;
}

TensorType AdaptivePool::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  RequireReducible(mode, x.dtype);
  Require(x.rank() >= 3, "expected an input of rank 3 or more, got ", x.type());
  TensorType y = x;
  std::fill(y.shape.begin() + 2, y.shape.end(), kUnknown);
  if (!inputs[1].value) return y;
  const Dims wanted = inputs[1].value.ToDims();
  Require(wanted.size() == 1 || wanted.size() == x.rank() - 2, "the size ", wanted,
          " does not suit ", x.type());
  for (int axis = 2; axis < x.rank(); ++axis) {
    y.shape[axis] = wanted[wanted.size() == 1 ? 0 : axis - 2];
    Require(y.shape[axis] > 0 && (x.shape[axis] == kUnknown || y.shape[axis] <= x.shape[axis]),
            "cannot pool ", x.type(), " to the size ", wanted);
  }
  return y;
}

Pool AsPool(const Op& op, const Dims& x, const Dims& y) {
  if (const auto* pool = op.As<Pool>()) return *pool;
  Pool pool = {.mode = op.Get<AdaptivePool>().mode};
  for (int axis = 2; axis < x.size(); ++axis) {
    const int64_t stride = x[axis] / y[axis];
    pool.window.stride.push_back(stride);
    pool.size.push_back(x[axis] - (y[axis] - 1) * stride);
  }
  return pool;
}

}  // namespace relite
