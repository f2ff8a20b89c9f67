// Element-wise arithmetic and conversions.
#include "lite/formats/mge/source.h"
#include "lite/formats/mge/tensors.h"

namespace relite::mge {
namespace {

using Mode = Elemwise::Mode;
using Kind = Activation::Kind;

// A mode that is one of Relite's, an activation, or the first and then the second.
struct DirectMode {
  fb::ElemwiseMode stored;
  Mode mode;
  Activation activation;
};

constexpr DirectMode kDirectModes[] = {
    {fb::ElemwiseMode::ABS, Mode::kAbs},
    {fb::ElemwiseMode::NEGATE, Mode::kNegate},
    {fb::ElemwiseMode::FLOOR, Mode::kFloor},
    {fb::ElemwiseMode::CEIL, Mode::kCeil},
    {fb::ElemwiseMode::EXP, Mode::kExp},
    {fb::ElemwiseMode::LOG, Mode::kLog},
    {fb::ElemwiseMode::SQRT, Mode::kSqrt},
    {fb::ElemwiseMode::ERF, Mode::kErf},
    {fb::ElemwiseMode::SIN, Mode::kSin},
    {fb::ElemwiseMode::COS, Mode::kCos},
    {fb::ElemwiseMode::TAN, Mode::kTan},
    {fb::ElemwiseMode::NOT, Mode::kNot},
    {fb::ElemwiseMode::ADD, Mode::kAdd},
    {fb::ElemwiseMode::SUB, Mode::kSub},
    {fb::ElemwiseMode::MUL, Mode::kMul},
    {fb::ElemwiseMode::TRUE_DIV, Mode::kDiv},
    {fb::ElemwiseMode::FLOOR_DIV, Mode::kFloorDiv},
    {fb::ElemwiseMode::POW, Mode::kPow},
    {fb::ElemwiseMode::MAX, Mode::kMax},
    {fb::ElemwiseMode::MIN, Mode::kMin},
    {fb::ElemwiseMode::PRELU, Mode::kPRelu},
    {fb::ElemwiseMode::LT, Mode::kLess},
    {fb::ElemwiseMode::LEQ, Mode::kLessEqual},
    {fb::ElemwiseMode::EQ, Mode::kEqual},
    {fb::ElemwiseMode::AND, Mode::kAnd},
    {fb::ElemwiseMode::OR, Mode::kOr},
    {fb::ElemwiseMode::XOR, Mode::kXor},
    {fb::ElemwiseMode::CLIP, Mode::kClip},
    {fb::ElemwiseMode::FUSE_MUL_ADD3, Mode::kMulAdd},
    {fb::ElemwiseMode::FUSE_MUL_ADD4, Mode::kMulAdd4},
    {fb::ElemwiseMode::RELU, Mode::kIdentity, {Kind::kRelu}},
    {fb::ElemwiseMode::RELU6, Mode::kIdentity, {Kind::kClamp, 0, 6}},
    {fb::ElemwiseMode::SIGMOID, Mode::kIdentity, {Kind::kSigmoid}},
    {fb::ElemwiseMode::HSIGMOID, Mode::kIdentity, {Kind::kHardSigmoid, 1.0f / 6, 0.5f}},
    {fb::ElemwiseMode::H_SWISH, Mode::kIdentity, kHardSwish},
    {fb::ElemwiseMode::SILU, Mode::kIdentity, {Kind::kSilu}},
    {fb::ElemwiseMode::TANH, Mode::kIdentity, {Kind::kTanh}},
    {fb::ElemwiseMode::GELU, Mode::kIdentity, {Kind::kGelu}},
    {fb::ElemwiseMode::FUSE_ADD_RELU, Mode::kAdd, {Kind::kRelu}},
    {fb::ElemwiseMode::FUSE_ADD_SIGMOID, Mode::kAdd, {Kind::kSigmoid}},
    {fb::ElemwiseMode::FUSE_ADD_TANH, Mode::kAdd, {Kind::kTanh}},
    {fb::ElemwiseMode::FUSE_ADD_H_SWISH, Mode::kAdd, kHardSwish},
};

ValueId OrZero(Source& op, ValueId condition, ValueId value) {
  return op.Apply(Mode::kSelect, {condition, value, op.ScalarLike(value, 0)});
}

// Halves go away from zero. Adding 0.5 first would round the float just below it upward.
ValueId Round(Source& op, ValueId x) {
  op.NeedFloat(x);
  const ValueId magnitude = op.Apply(Mode::kAbs, {x});
  const ValueId whole = op.Apply(Mode::kFloor, {magnitude});
  const ValueId fraction = op.Apply(Mode::kSub, {magnitude, whole});
  const ValueId up = op.Apply(Mode::kLessEqual, {op.ScalarLike(x, 0.5), fraction});
  const ValueId rounded = op.Apply(Mode::kAdd, {whole, op.CastTo(op.dtype(x), up)});
  return op.Apply(Mode::kMul, {rounded, op.Sign(x)});
}

ValueId FastTanh(Source& op, ValueId x) {
  const ValueId square = op.Apply(Mode::kMul, {x, x});
  const ValueId offset = op.ScalarLike(x, 27);
  const ValueId numerator = op.Apply(Mode::kMul, {x, op.Apply(Mode::kAdd, {square, offset})});
  const ValueId denominator = op.Apply(Mode::kMulAdd, {square, op.ScalarLike(x, 9), offset});
  return op.Apply(Mode::kDiv, {numerator, denominator});
}

ValueId ComposeMode(Source& op, fb::ElemwiseMode mode) {
  const ValueId x = op.Input(0);
  switch (mode) {
    case fb::ElemwiseMode::MOD:
      return op.Apply(IsFloat(op.dtype(x)) ? Mode::kFmod : Mode::kMod, op.Inputs());
    case fb::ElemwiseMode::SQUARE:
      return op.Apply(Mode::kMul, {x, x});
    case fb::ElemwiseMode::SIGN:
      return op.Sign(x);
    case fb::ElemwiseMode::ROUND:
      return Round(op, x);
    case fb::ElemwiseMode::FAST_TANH:
      return FastTanh(op, x);
    case fb::ElemwiseMode::SWITCH_GT0:
      return OrZero(op, op.Apply(Mode::kLess, {op.ScalarLike(x, 0), x}), op.Input(1));
    case fb::ElemwiseMode::COND_LT_MOV:
      return OrZero(op, op.Apply(Mode::kLess, {x, op.Input(1)}), op.Input(2));
    case fb::ElemwiseMode::COND_LEQ_MOV:
      return OrZero(op, op.Apply(Mode::kLessEqual, {x, op.Input(1)}), op.Input(2));
    default:
      UnsupportedChoice("mode", mode, fb::EnumNameElemwiseMode);
  }
}

Outputs ImportElemwise(Source& op) {
  const fb::ElemwiseMode mode = op.Params<fb::Elemwise>().mode();
  const DirectMode* direct = std::ranges::find(kDirectModes, mode, &DirectMode::stored);
  if (direct == std::end(kDirectModes)) return {ComposeMode(op, mode)};
  const ValueId x = op.Input(0);
  const ValueId y = direct->mode == Mode::kIdentity ? x : op.Apply(direct->mode, op.Inputs());
  // Comparisons give 0 or 1 in the inputs' type.
  return {op.Activate(direct->activation, op.CastTo(op.dtype(x), y))};
}

Outputs ImportMultiType(Source& op) {
  const fb::MultiTypeMode mode = op.Params<fb::ElemwiseMultiType>().mode();
  switch (mode) {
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
