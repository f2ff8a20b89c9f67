// Element-wise arithmetic and conversions.
#include "dnn/naive/evaluate.h"
#include "dnn/ops/special.h"
#include "lite/formats/mge/elemwise_modes.h"
#include "lite/formats/mge/tensors.h"

namespace relite::mge {
namespace {

using Mode = Elemwise::Mode;

bool HasNan(const Tensor& tensor) {
  const Tensor equal = naive::Compute(Elemwise{Mode::kEqual}, {tensor, tensor});
  return std::ranges::count(std::span(equal.data<uint8_t>(), equal.count()), 0) > 0;
}

// Of floats. If either is NaN, MegEngine gives the operand that it made later. It makes constants
// first, so with one of those a NaN stays, and the node can still fuse as a clamp.
ValueId Extreme(Source& op, Mode mode) {
  const auto rank = [&](size_t i) {
    return std::pair(!op.constant(op.Input(i)), op.stored().inputs[i]);
  };
  const size_t earlier = rank(0) < rank(1) ? 0 : 1;
  const ValueId a = op.Input(earlier), b = op.Input(1 - earlier);
  if (const Tensor bound = op.constant(a); bound && !HasNan(bound))
    return op.Apply(mode, op.Inputs());
  Outputs ordered = {op.CastTo(DType::kF32, a), op.CastTo(DType::kF32, b)};
  if (mode == Mode::kMax) std::swap(ordered[0], ordered[1]);
  return op.Apply(Mode::kSelect, {op.Apply(Mode::kLess, ordered), a, b});
}

Outputs ImportElemwise(Source& op) {
  const fb::ElemwiseMode mode = op.Params<fb::Elemwise>().mode();
  const std::vector<ValueId> inputs = op.Inputs();
  if (inputs.size() == 2 && IsFloat(op.dtype(inputs[0]))) {
    if (mode == fb::ElemwiseMode::MAX) return {Extreme(op, Mode::kMax)};
    if (mode == fb::ElemwiseMode::MIN) return {Extreme(op, Mode::kMin)};
  }
  return {ApplyMode(op, mode, inputs)};
}

ValueId Saturated(Source& op, DType narrow, ValueId x) {
  const double limit = narrow == DType::kI8 ? 1 << 7 : 1 << 15;
  const ValueId low = op.ScalarLike(x, -limit), high = op.ScalarLike(x, limit - 1);
  return op.CastTo(narrow, op.Apply(Mode::kClip, {x, low, high}));
}

ValueId Narrowed(Source& op, DType narrow, ValueId x, ValueId shift) {
  const SpecialFunction rounded = {SpecialFunction::Mode::kShiftRounded};
  const Outputs wide = {op.CastTo(DType::kI32, x), op.CastTo(DType::kI32, shift)};
  return Saturated(op, narrow, op.Add(rounded, wide));
}

// Inputs: x, a bias, a fixed-point multiplier, a shift, and the result's bounds.
ValueId Requantized(Source& op) {
  const ValueId biased = op.Apply(Mode::kAdd, {op.Input(0), op.Input(1)});
  const ValueId scaled = ApplyMode(op, fb::ElemwiseMode::RMULH, {biased, op.Input(2)});
  const ValueId y = Narrowed(op, DType::kI8, scaled, op.Input(3));
  return op.Apply(Mode::kMax, {op.Apply(Mode::kMin, {y, op.Input(5)}), op.Input(4)});
}

// With input 0 converted to the type of the others.
ValueId ApplyWidened(Source& op, Mode mode) {
  std::vector<ValueId> inputs = op.Inputs();
  inputs.front() = op.CastTo(op.dtype(inputs.back()), inputs.front());
  return op.Apply(mode, inputs);
}

Outputs ImportMultiType(Source& op) {
  const fb::MultiTypeMode mode = op.Params<fb::ElemwiseMultiType>().mode();
  switch (mode) {
    case fb::MultiTypeMode::FUSE_MUL_ADD3_INT16x32x32x32:
    case fb::MultiTypeMode::FUSE_MUL_ADD3_INT16xF32xF32xF32:
    case fb::MultiTypeMode::FUSE_MUL_ADD3_UINT8xF32xF32xF32:
      return {ApplyWidened(op, Mode::kMulAdd)};
    case fb::MultiTypeMode::MUL_INT16xF32xF32:
      return {ApplyWidened(op, Mode::kMul)};
    case fb::MultiTypeMode::FUSE_MUL_ADD3_IXxF32xF32xI8:
      return {Saturated(op, DType::kI8, op.Apply(Mode::kRound, {ApplyWidened(op, Mode::kMulAdd)}))};
    case fb::MultiTypeMode::ROUND_SHR_SATURATE_IXxI8xI8:
      return {Narrowed(op, DType::kI8, op.Input(0), op.Input(1))};
    case fb::MultiTypeMode::ROUND_SHR_SATURATE_IXxI8xI16:
      return {Narrowed(op, DType::kI16, op.Input(0), op.Input(1))};
    case fb::MultiTypeMode::FUSE_ADD_RMULH_ROUND_SHR_SATURATE_INT16x16x16x8:
    case fb::MultiTypeMode::FUSE_ADD_RMULH_ROUND_SHR_SATURATE_INT32x32x32x8:
      return {Requantized(op)};
    case fb::MultiTypeMode::EQ:
      return {op.Apply(Mode::kEqual, op.Inputs())};
    case fb::MultiTypeMode::NEQ:
      return {op.Apply(Mode::kNot, {op.Apply(Mode::kEqual, op.Inputs())})};
    case fb::MultiTypeMode::LT:
      return {op.Apply(Mode::kLess, op.Inputs())};
    case fb::MultiTypeMode::LEQ:
      return {op.Apply(Mode::kLessEqual, op.Inputs())};
    case fb::MultiTypeMode::ISNAN:
      return {op.IsNan(op.Input(0))};
    case fb::MultiTypeMode::ISINF:
      return {op.IsInfinite(op.Input(0))};
    default:
      UnsupportedChoice("mode", mode, fb::EnumNameMultiTypeMode);
  }
}

Outputs ImportPowC(Source& op) {
  const ValueId x = op.Input(0);
  op.NeedFloat(x);
  const float exponent = op.Params<fb::PowC>().exponent();
  // MegEngine's optimizer writes divisions, squares and roots this way.
  if (exponent == -1) return {op.Apply(Mode::kReciprocal, {x})};
  if (exponent == 2) return {op.Apply(Mode::kMul, {x, x})};
  if (exponent == 0.5f) return {op.Apply(Mode::kSqrt, {x})};
  return {op.Apply(Mode::kPow, {x, op.ScalarLike(x, exponent)})};
}

Outputs ImportTypeCvt(Source& op) {
  return {op.CastTo(DTypeOf(op.Params<fb::DType>().type()), op.Input(0))};
}

Outputs ImportWhere(Source& op) { return {op.Apply(Mode::kSelect, op.Inputs())}; }

const Importers kFamily = {
    {"Elemwise", ImportElemwise}, {"ElemwiseMultiType", ImportMultiType},
    {"PowC", ImportPowC},         {"TypeCvt", ImportTypeCvt},
    {"Where", ImportWhere},
};

}  // namespace
}  // namespace relite::mge
