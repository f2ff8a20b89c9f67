#include "dnn/ops/reshape.h"

#include "dnn/ops/value_inputs.h"

namespace relite {
namespace {

const RegisterOps<Identity, Reshape, Flatten, Squeeze, Unsqueeze, Transpose, Diagonal, Broadcast,
                  Shape>
    kOps;

// The output of an operator whose shape operand has no value yet.
TensorType WithUnknownExtents(DType dtype, const Operand& shape) {
  if (shape.count() == kUnknown) return TensorType::Unranked(dtype);
  return {dtype, Dims::Filled(shape.count(), kUnknown)};
}

Dims Permuted(const Dims& dims, const Dims& order) {
  Dims result = dims;
  if (order.empty()) {
    std::ranges::reverse(result);
    return result;
  }
  Require(order.size() == dims.size(), "the order ", order, " does not suit rank ", dims.size());
  const Dims axes = NormalizeAxes(order, dims.size());
  for (int i = 0; i < dims.size(); ++i) result[i] = dims[axes[i]];
  return result;
}

Dims Without(const Dims& dims, int64_t axis) {
  Dims rest = dims;
  std::shift_left(rest.begin() + axis, rest.end(), 1);
  rest.pop_back();
  return rest;
}

}  // namespace

std::optional<View> RowMajorView::ViewOf(Operands inputs, int, const Dims& shape) {
  const std::optional<Dims> strides = ReshapeStrides(inputs[0].shape, inputs[0].strides, shape);
  if (!strides) return std::nullopt;
  return View{0, *strides};
}

TensorType Reshape::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  if (!inputs[1].value) return WithUnknownExtents(x.dtype, inputs[1]);
  Dims asked = inputs[1].value.ToDims();
  if (inferred_axis != kNoAxis) asked[NormalizeAxis(inferred_axis, asked.size())] = -1;

  Dims shape = asked;
  int free_axis = -1;
  for (int axis = 0; axis < asked.size(); ++axis) {
    if (asked[axis] == 0 && zero_copies) {
      Require(axis < x.rank(), "cannot reshape ", x.type(), " to ", asked);
      shape[axis] = x.shape[axis];
    } else if (asked[axis] < 0) {
      Require(asked[axis] == -1 && free_axis < 0, asked, " is not a shape");
      free_axis = axis;
      shape[axis] = 1;
    }
  }
  const int64_t total = x.count();
  const int64_t named = ElementCount(shape);
  if (free_axis < 0) {
    Require(MayEqual(total, named), "cannot reshape ", x.type(), " to ", asked);
  } else if (total == kUnknown || named == kUnknown) {
    shape[free_axis] = kUnknown;
  } else {
    Require(named > 0 && total % named == 0, "cannot reshape ", x.type(), " to ", asked);
    shape[free_axis] = total / named;
  }
  return {x.dtype, shape};
}

TensorType Reshape::InferUnranked(Operands inputs) const {
  return WithUnknownExtents(inputs[0].dtype, inputs[1]);
}

TensorType Flatten::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const int split = axis == x.rank() ? x.rank() : NormalizeAxis(axis, x.rank());
  return {x.dtype,
          {ElementCount(x.shape.Sub(0, split)), ElementCount(x.shape.Sub(split, x.rank()))}};
}

TensorType Squeeze::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const std::optional<Dims> given = KnownAxes(axes, inputs);
  if (!given) return WithUnknownAxes(inputs, -1);
  if (given->empty() && !x.is_known()) return TensorType::Unranked(x.dtype);
  const Dims listed = NormalizeAxes(*given, x.rank());
  Dims shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (listed.empty() ? x.shape[axis] == 1 : listed.contains(axis)) {
      Require(MayEqual(x.shape[axis], 1), "axis ", axis, " of ", x.type(), " is not of extent 1");
    } else {
      shape.push_back(x.shape[axis]);
    }
  }
  return {x.dtype, shape};
}

TensorType Unsqueeze::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const std::optional<Dims> given = KnownAxes(axes, inputs);
  if (!given) return WithUnknownAxes(inputs, 1);
  Dims shape = Dims::Filled(x.rank() + given->size(), 1);
  const Dims inserted = NormalizeAxes(*given, shape.size());
  for (int axis = 0, source = 0; axis < shape.size(); ++axis) {
    if (!inserted.contains(axis)) shape[axis] = x.shape[source++];
  }
  return {x.dtype, shape};
}

TensorType Transpose::Infer(Operands inputs) const {
  return {inputs[0].dtype, Permuted(inputs[0].shape, order)};
}

TensorType Transpose::InferUnranked(Operands inputs) const {
  if (order.empty()) return TensorType::Unranked(inputs[0].dtype);
  return {inputs[0].dtype, Dims::Filled(order.size(), kUnknown)};
}

std::optional<View> Transpose::ViewOf(Operands inputs, int, const Dims&) const {
  return View{0, Permuted(inputs[0].strides, order)};
}

TensorType Diagonal::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Dims pair = NormalizeAxes(axes, x.rank());
  Require(pair.size() == 2 && MayEqual(x.shape[pair[0]], x.shape[pair[1]]), "axes ", axes, " of ",
          x.type(), " have no diagonal");
  return {x.dtype, Without(x.shape, pair[1])};
}

std::optional<View> Diagonal::ViewOf(Operands inputs, int, const Dims&) const {
  const Dims pair = NormalizeAxes(axes, inputs[0].rank());
  Dims strides = inputs[0].strides;
  strides[pair[0]] += strides[pair[1]];
  return View{0, Without(strides, pair[1])};
}

TensorType Broadcast::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  TensorType y = WithUnknownExtents(x.dtype, inputs[1]);
  if (inputs[1].value) {
    y.shape = inputs[1].value.ToDims();
    for (const int64_t extent : y.shape) Require(extent >= 0, y.shape, " is not a shape");
  }
  if (y.ranked) y.shape = BroadcastShapes(x.shape, y.shape);
  return y;
}

std::optional<View> Broadcast::ViewOf(Operands inputs, int, const Dims& shape) {
  return View{0, BroadcastStrides(inputs[0].shape, inputs[0].strides, shape)};
}

Dims Shape::Extents(const Dims& shape) const {
  const auto bound = [rank = int64_t{shape.size()}](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  return shape.Sub(bound(begin), std::max(bound(begin), bound(end)));
}

}  // namespace relite
