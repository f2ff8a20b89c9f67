#include "dnn/ops/search.h"

#include "dnn/ops/checks.h"

namespace relite {
namespace {

const RegisterOps<TopK, NonZero, Unique, NonMaxSuppression> kOps;

TensorType Ints(const Dims& shape) { return {DType::kI64, shape}; }

void RequireOneElement(std::string_view role, const Operand& input) {
  Require(MayEqual(input.count(), 1), "expected one element as ", role, ", got ", input.type());
}

}  // namespace

std::vector<TensorType> TopK::InferUnranked(Operands inputs) const {
  return {TensorType::Unranked(inputs[0].dtype), TensorType::Unranked(DType::kI64)};
}

std::vector<TensorType> TopK::Infer(Operands inputs) const {
  RequireOneElement("k", inputs[1]);
  TensorType y = inputs[0];
  int64_t& extent = y.shape[NormalizeAxis(axis, y.rank())];
  int64_t k = kUnknown;
  if (inputs[1].value) {
    k = inputs[1].value.ToInts()[0];
    Require(k >= 0 && (extent == kUnknown || k <= extent), "cannot take ", k,
            " elements along axis ", axis, " of ", y);
  }
  extent = k;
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

}  // namespace relite
