#include "dnn/ops/generate.h"

#include <cmath>

#include "dnn/ops/checks.h"

namespace relite {
namespace {

const RegisterOps<Range, Linspace, Eye, RandomFill, RandomDraw, Permutation, Dropout, Multinomial>
    kOps;

// Entry `index` of an input of `count` extents, or kUnknown.
int64_t ExtentIn(const Operand& input, int64_t count, int64_t index) {
  Require(MayEqual(input.count(), count), "expected a size of ", count, " numbers, got ",
          input.type());
  if (!input.value) return kUnknown;
  const int64_t extent = input.value.ToInts()[index];
  Require(extent >= 0, "a size cannot be ", extent);
  return extent;
}

// Counts without rounding or overflow, however far apart the bounds are.
template <typename T>
uint64_t IntegerSteps(T start, T limit, T step) {
  if (step > 0 ? limit <= start : limit >= start) return 0;
  const uint64_t forward = static_cast<uint64_t>(limit) - static_cast<uint64_t>(start);
  const auto stride = static_cast<uint64_t>(step);
  return step > 0 ? (forward - 1) / stride + 1 : (0 - forward - 1) / (0 - stride) + 1;
}

template <typename T>
int64_t StepCount(T start, T limit, T step) {
  Require(static_cast<double>(step) != 0, "a range's step cannot be 0");
  if constexpr (std::is_integral_v<T>) {
    const uint64_t count = IntegerSteps(+start, +limit, +step);
    Require(count <= INT64_MAX, "a range cannot have ", count, " elements");
    return static_cast<int64_t>(count);
  } else {
    const double count = std::ceil((static_cast<double>(limit) - static_cast<double>(start)) /
                                   static_cast<double>(step));
    Require(count < 0x1p63, "a range cannot have ", count, " elements");
    return static_cast<int64_t>(std::max(count, 0.0));
  }
}

}  // namespace

TensorType Range::Infer(Operands inputs) const {
  const DType dtype = CommonDType(inputs);
  Require(dtype != DType::kBool, "a range cannot be of bool");
  bool known = true;
  for (const Operand& input : inputs) {
    Require(MayEqual(input.count(), 1), "expected three single numbers, got ", inputs);
    known &= bool{input.value};
  }
  int64_t count = kUnknown;
  VisitDType(dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (!std::is_same_v<T, Bool>) {
      const auto at = [&](int input) { return *inputs[input].value.data<T>(); };
      if (known) count = StepCount(at(0), at(1), at(2));
    }
  });
  return {dtype, {count}};
}

TensorType Linspace::Infer(Operands inputs) const {
  Require(MayEqual(inputs[0].count(), 1) && MayEqual(inputs[1].count(), 1),
          "the start and the stop must be single numbers, got ", inputs);
  return {DType::kF32, {ExtentIn(inputs[2], 1, 0)}};
}

TensorType Eye::Infer(Operands inputs) const {
  const int64_t count = inputs[0].count() == 1 ? 1 : 2;
  return {dtype, {ExtentIn(inputs[0], count, 0), ExtentIn(inputs[0], count, count - 1)}};
}

TensorType RandomFill::Infer(Operands inputs) const {
  RequireFloat(dtype);
  const Operand& shape = inputs[0];
  if (shape.count() == kUnknown) return TensorType::Unranked(dtype);
  if (!shape.value) return {dtype, Dims::Filled(shape.count(), kUnknown)};
  const Dims extents = shape.value.ToDims();
  for (const int64_t extent : extents) Require(extent >= 0, extents, " is not a shape");
  return {dtype, extents};
}

TensorType RandomDraw::Infer(Operands inputs) const {
  const bool takes_two = distribution >= Distribution::kGamma;
  Require(inputs.has(1) == takes_two, "the distribution takes ", 1 + takes_two, " inputs, got ",
          inputs);
  RequireFloat(CommonDType(inputs));
  return {inputs[0].dtype, BroadcastShapes(inputs[0].shape, inputs[takes_two].shape)};
}

TensorType Permutation::Infer(Operands inputs) const {
  return {DType::kI64, {ExtentIn(inputs[0], 1, 0)}};
}

std::vector<TensorType> Dropout::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  RequireFloat(x.dtype);
  Require(0 <= probability && probability < 1, "the probability must be in [0, 1), got ",
          probability);
  return {x.type(), {DType::kBool, x.shape, x.ranked}};
}

TensorType Multinomial::Infer(Operands inputs) const {
  const Operand& logits = inputs[0];
  RequireFloat(logits.dtype);
  Require(logits.rank() == 2 && logits.shape[1] != 0,
          "expected a matrix with one class at least, got ", logits.type());
  Require(samples >= 0, "cannot draw ", samples, " samples");
  return {DType::kI64, {logits.shape[0], samples}};
}

}  // namespace relite
