#include "dnn/ops/indexing.h"

#include "dnn/ops/pad.h"
#include "dnn/ops/slice.h"

namespace relite {
namespace {

const RegisterOps<GatherAxes, ScatterAxes, ScatterSlice, TakeWhere, Diag, Repeat> kOps;

using Selection = AxisIndices::Selection;

Selection SelectJointly(const Dims& shape, const Dims& axes, Operands indices) {
  Dims joint;
  for (const Operand& index : indices) joint = BroadcastShapes(joint, index.shape);
  const int64_t first = axes.back() - axes[0] + 1 == axes.size() ? axes[0] : 0;
  Selection selection;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axis == first) std::ranges::copy(joint, std::back_inserter(selection.shape));
    selection.of_x.push_back(selection.shape.size());
    if (!axes.contains(axis)) selection.shape.push_back(shape[axis]);
  }
  for (const Operand& index : indices) {
    Dims& places = selection.of_indices.emplace_back(RowMajorOrder(index.rank()));
    for (int64_t& place : places) place += first + joint.size() - index.rank();
  }
  return selection;
}

Selection SelectMesh(const Dims& shape, const Dims& axes, Operands indices, bool batched) {
  Selection selection = {shape, RowMajorOrder(shape.size())};
  Require(!batched || axes[0] != 0, "axis 0 is the batch, and cannot be indexed");
  for (int i = 0; i < axes.size(); ++i) {
    const Operand& index = indices[i];
    Require(index.rank() == 1 + batched && (!batched || MayEqual(index.shape[0], shape[0])),
            "expected ", batched ? "a row of indices for each entry of axis 0" : "a vector",
            ", got ", index.type());
    selection.shape[axes[i]] = index.shape.back();
    selection.of_indices.push_back(batched ? Dims{0, axes[i]} : Dims{axes[i]});
  }
  return selection;
}

void RequireUpdates(const Operand& updates, const TensorType& selected) {
  const int missing = selected.rank() - updates.rank();
  bool fits = updates.dtype == selected.dtype && missing >= 0;
  for (int i = 0; fits && i < updates.rank(); ++i) {
    fits = updates.shape[i] == 1 || MayEqual(updates.shape[i], selected.shape[missing + i]);
  }
  Require(fits, "the updates ", updates.type(), " do not broadcast to ", selected);
}

}  // namespace

Selection AxisIndices::Select(const TensorType& x, Operands indices) const {
  Require(!axes.empty() && axes.size() == indices.size(), "expected indices for the axes ", axes,
          ", got ", indices);
  const Dims indexed = NormalizeAxes(axes, x.rank());
  Require(std::ranges::is_sorted(indexed), "the axes ", axes, " must ascend");
  for (const Operand& index : indices) {
    Require(index.present && IsInteger(index.dtype), "the indices must be integers, got ", indices);
  }
  if (form == Form::kJoint) return SelectJointly(x.shape, indexed, indices);
  return SelectMesh(x.shape, indexed, indices, form == Form::kBatchedMesh);
}

TensorType GatherAxes::Infer(Operands inputs) const {
  return {inputs[0].dtype, Select(inputs[0], {inputs.begin() + 1, inputs.end()}).shape};
}

TensorType ScatterAxes::Infer(Operands inputs) const {
  const Selection selection = Select(inputs[0], {inputs.begin() + 2, inputs.end()});
  RequireUpdates(inputs[1], {inputs[0].dtype, selection.shape});
  return inputs[0];
}

TensorType ScatterSlice::Infer(Operands inputs) const {
  RequireUpdates(inputs[kUpdatesInput], Slice{}.Infer({inputs.data(), kUpdatesInput}));
  return inputs[0];
}

std::vector<TensorType> TakeWhere::InferUnranked(Operands inputs) const {
  const Dims room = {inputs[0].count()};
  return {{inputs[0].dtype, room}, {DType::kI32, room}, {DType::kI64, {1}}};
}

std::vector<TensorType> TakeWhere::Infer(Operands inputs) const {
  Require(MayEqual(inputs[1].type(), {inputs[1].dtype, inputs[0].shape}),
          "the mask must have the input's shape, got ", inputs);
  Require(inputs[0].count() <= INT32_MAX, "int32 cannot hold the positions in ", inputs[0].type());
  return InferUnranked(inputs);
}

TensorType Diag::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  Require(x.rank() == 1 || x.rank() == 2, "expected a vector or a matrix, got ", x.type());
  if (!x.is_known()) return {x.dtype, Dims::Filled(3 - x.rank(), kUnknown)};
  const int64_t row = std::max<int64_t>(CheckedMul(offset, -1), 0);
  const int64_t column = std::max<int64_t>(offset, 0);
  if (x.rank() == 1) return {x.dtype, Dims::Filled(2, CheckedAdd(x.shape[0], row + column))};
  return {x.dtype, {std::max<int64_t>(std::min(x.shape[0] - row, x.shape[1] - column), 0)}};
}

TensorType Repeat::Infer(Operands inputs) const { return Tile{}.Infer(inputs); }

}  // namespace relite
