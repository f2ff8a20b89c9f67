#include "dnn/ops/scatter.h"

namespace relite {
namespace {

const RegisterOps<GatherElements, GatherND, ScatterElements, ScatterND, TensorScatter,
                  ReverseSequence>
    kOps;

void RequireIndices(const Operand& indices) {
  Require(IsInteger(indices.dtype), "the indices must be integers, got ", indices.dtype);
}

void RequireOnePerSequence(const Operand& given, int64_t batch) {
  Require(IsInteger(given.dtype) && given.rank() == 1 && MayEqual(given.shape[0], batch),
          "expected an integer for each of ", batch, " sequences, got ", given.type());
}

void RequireUpdates(const Operand& updates, const TensorType& expected) {
  Require(MayEqual(updates.type(), expected), "expected updates of ", expected, ", got ",
          updates.type());
}

}  // namespace

TensorType GatherElements::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Operand& indices = inputs[1];
  RequireIndices(indices);
  const int indexed = NormalizeAxis(axis, x.rank());
  bool fits = indices.rank() == x.rank();
  for (int i = 0; fits && i < x.rank(); ++i) {
    fits = i == indexed || x.shape[i] == kUnknown || indices.shape[i] <= x.shape[i];
  }
  Require(fits, "the indices ", indices.type(), " do not suit ", x.type());
  return {x.dtype, indices.shape};
}

TensorType GatherND::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Operand& indices = inputs[1];
  RequireIndices(indices);
  Require(0 <= batch_axes && batch_axes < std::min(x.rank(), indices.rank()), inputs,
          " cannot share ", batch_axes, " batch axes");
  const int64_t depth = indices.shape.back();
  if (depth == kUnknown) return TensorType::Unranked(x.dtype);
  bool fits = depth <= x.rank() - batch_axes;
  for (int i = 0; i < batch_axes; ++i) fits &= MayEqual(x.shape[i], indices.shape[i]);
  Require(fits, "the indices ", indices.type(), " do not suit ", x.type());
  Dims shape = indices.shape.Sub(0, indices.rank() - 1);
  for (int64_t i = batch_axes + depth; i < x.rank(); ++i) shape.push_back(x.shape[i]);
  return {x.dtype, shape};
}

TensorType ScatterElements::Infer(Operands inputs) const {
  RequireUpdates(inputs[2], GatherElements{axis}.Infer(inputs));
  return inputs[0];
}

TensorType ScatterND::Infer(Operands inputs) const {
  RequireUpdates(inputs[2], GatherND{}.Infer(inputs));
  return inputs[0];
}

TensorType TensorScatter::Infer(Operands inputs) const {
  const Operand& cache = inputs[0];
  const Operand& update = inputs[1];
  const int along = NormalizeAxis(axis, cache.rank());
  Require(along != 0, "the sequence cannot lie along axis 0, which is the batch");
  TensorType expected = cache;
  expected.shape[along] = kUnknown;
  RequireUpdates(update, expected);
  Require(cache.shape[along] == kUnknown || update.shape[along] <= cache.shape[along],
          "the update ", update.type(), " is longer than the cache ", cache.type());
  if (inputs.has(2)) RequireOnePerSequence(inputs[2], cache.shape[0]);
  return cache;
}

TensorType ReverseSequence::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  Require(x.rank() >= 2, "expected an input of rank 2 or more, got ", x.type());
  RequireOnePerSequence(inputs[1], x.shape[batch_first ? 0 : 1]);
  return x;
}

}  // namespace relite
