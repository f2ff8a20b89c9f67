#include "dnn/ops/search.h"

#include "dnn/ops/checks.h"

namespace relite {
namespace {

const RegisterOps<TopK, NonZero, Unique, NonMaxSuppression, KeepBoxes> kOps;

TensorType Ints(const Dims& shape) { return {DType::kI64, shape}; }

void RequireOneElement(std::string_view role, const Operand& input) {
  Require(MayEqual(input.count(), 1), "expected one element as ", role, ", got ", input.type());
}

}  // namespace

std::vector<TensorType> TopK::InferUnranked(Operands inputs) const {
  return {TensorType::Unranked(inputs[0].dtype), TensorType::Unranked(DType::kI64)};
}

TopK::Choice TopK::ChoiceFor(Operands inputs) const {
  const int64_t extent = inputs[0].shape[NormalizeAxis(axis, inputs[0].rank())];
  if (!inputs.has(1)) return {extent, smallest, last_wins};
  const int64_t k = inputs[1].value.ToInts()[0];
  Require(signed_k ? k != 0 : k >= 0 && (extent == kUnknown || k <= extent), "cannot take ", k,
          " elements along axis ", axis, " of ", inputs[0].type());
  if (!signed_k) return {k, smallest, last_wins};
  return {extent == kUnknown ? kUnknown : std::abs(std::clamp(k, -extent, extent)), k > 0, k < 0};
}

std::vector<TensorType> TopK::Infer(Operands inputs) const {
  if (inputs.has(1)) RequireOneElement("k", inputs[1]);
  const int64_t k = !inputs.has(1) || inputs[1].value ? ChoiceFor(inputs).k : kUnknown;
  TensorType y = inputs[0];
  Require(!kth_only || k != 0, "there is no k-th element of ", y);
  y.shape[NormalizeAxis(axis, y.rank())] = kth_only ? 1 : k;
  return {y, Ints(y.shape)};
}

std::vector<TensorType> NonZero::InferUnranked(Operands) const {
  return {Ints({kUnknown, kUnknown}), Ints({1})};
}

std::vector<TensorType> NonZero::Infer(Operands inputs) const {
  return {Ints({inputs[0].rank(), inputs[0].count()}), Ints({1})};
}

std::vector<TensorType> Unique::InferUnranked(Operands) const {
  return {Ints({kUnknown}), Ints({kUnknown}), Ints({kUnknown}), Ints({1})};
}

std::vector<TensorType> Unique::Infer(Operands inputs) const {
  const TensorType per_slab = Ints({inputs[0].shape[NormalizeAxis(axis, inputs[0].rank())]});
  return {per_slab, per_slab, per_slab, Ints({1})};
}

std::vector<TensorType> NonMaxSuppression::InferUnranked(Operands) const {
  return {Ints({kUnknown, 3}), Ints({1})};
}

std::vector<TensorType> NonMaxSuppression::Infer(Operands inputs) const {
  const Operand& boxes = inputs[0];
  const Operand& scores = inputs[1];
  RequireFloat(scores.dtype);
  Require(scores.rank() == 3 &&
              MayEqual(boxes.type(), {scores.dtype, {scores.shape[0], scores.shape[2], 4}}),
          "the boxes ", boxes.type(), " do not suit the scores ", scores.type());
  for (int i = kLimitInput; i < inputs.size(); ++i) {
    if (inputs.has(i)) RequireOneElement("a limit or threshold", inputs[i]);
  }
  if (!scores.is_known() || !inputs[kLimitInput].value) return InferUnranked(inputs);
  const int64_t per_class =
      std::clamp<int64_t>(inputs[kLimitInput].value.ToInts()[0], 0, scores.shape[2]);
  return {Ints({ElementCount({scores.shape[0], scores.shape[1], per_class}), 3}), Ints({1})};
}

std::vector<TensorType> KeepBoxes::InferUnranked(Operands) const {
  Require(limit >= 0, "cannot keep ", limit, " boxes");
  return {{DType::kI32, {kUnknown, limit}}, {DType::kI32, {kUnknown}}};
}

std::vector<TensorType> KeepBoxes::Infer(Operands inputs) const {
  const Operand& boxes = inputs[0];
  RequireFloat(boxes.dtype);
  Require(boxes.rank() == 3 && MayEqual(boxes.shape[2], 4) && boxes.shape[1] <= INT32_MAX,
          "expected lists of boxes of 4 coordinates, got ", boxes.type());
  std::vector<TensorType> outputs = InferUnranked(inputs);
  for (TensorType& output : outputs) output.shape[0] = boxes.shape[0];
  return outputs;
}

}  // namespace relite
