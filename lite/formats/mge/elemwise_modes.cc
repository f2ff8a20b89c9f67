#include "lite/formats/mge/elemwise_modes.h"

#include "dnn/ops/special.h"

namespace relite::mge {
namespace {

using Mode = Elemwise::Mode;
using Kind = Activation::Kind;
using Special = SpecialFunction::Mode;
using Stored = fb::ElemwiseMode;

// A mode that is one of Relite's, an activation, or the first and then the second.
struct DirectMode {
  Stored stored;
  Mode mode;
  Activation activation;
};

constexpr DirectMode kDirectModes[] = {
    {Stored::ABS, Mode::kAbs},
    {Stored::NEGATE, Mode::kNegate},
    {Stored::FLOOR, Mode::kFloor},
    {Stored::CEIL, Mode::kCeil},
    {Stored::EXP, Mode::kExp},
    {Stored::LOG, Mode::kLog},
    {Stored::SQRT, Mode::kSqrt},
    {Stored::ERF, Mode::kErf},
    {Stored::SIN, Mode::kSin},
    {Stored::COS, Mode::kCos},
    {Stored::TAN, Mode::kTan},
    {Stored::ASIN, Mode::kAsin},
    {Stored::ACOS, Mode::kAcos},
    {Stored::SINH, Mode::kSinh},
    {Stored::COSH, Mode::kCosh},
    {Stored::ASINH, Mode::kAsinh},
    {Stored::ACOSH, Mode::kAcosh},
    {Stored::ATANH, Mode::kAtanh},
    {Stored::EXPM1, Mode::kExpm1},
    {Stored::LOG1P, Mode::kLog1p},
    {Stored::SOFTPLUS, Mode::kSoftplus},
    {Stored::NOT, Mode::kNot},
    {Stored::ADD, Mode::kAdd},
    {Stored::SUB, Mode::kSub},
    {Stored::MUL, Mode::kMul},
    {Stored::TRUE_DIV, Mode::kDiv},
    {Stored::FLOOR_DIV, Mode::kFloorDiv},
    {Stored::POW, Mode::kPow},
    {Stored::MAX, Mode::kMax},
    {Stored::MIN, Mode::kMin},
    {Stored::PRELU, Mode::kPRelu},
    {Stored::LT, Mode::kLess},
    {Stored::LEQ, Mode::kLessEqual},
    {Stored::EQ, Mode::kEqual},
    {Stored::AND, Mode::kAnd},
    {Stored::OR, Mode::kOr},
    {Stored::XOR, Mode::kXor},
    {Stored::SHL, Mode::kShiftLeft},
    {Stored::SHR, Mode::kShiftRight},
    {Stored::FUSE_MUL_ADD3, Mode::kMulAdd},
    {Stored::FUSE_MUL_ADD4, Mode::kMulAdd4},
    {Stored::RELU, Mode::kIdentity, {Kind::kRelu}},
    {Stored::SIGMOID, Mode::kIdentity, {Kind::kSigmoid}},
    {Stored::HSIGMOID, Mode::kIdentity, {Kind::kHardSigmoid, 1.0f / 6, 0.5f}},
    {Stored::H_SWISH, Mode::kIdentity, kHardSwish},
    {Stored::SILU, Mode::kIdentity, {Kind::kSilu}},
    {Stored::TANH, Mode::kIdentity, {Kind::kTanh}},
    {Stored::GELU, Mode::kIdentity, {Kind::kGelu}},
    {Stored::FUSE_ADD_RELU, Mode::kAdd, {Kind::kRelu}},
    {Stored::FUSE_ADD_SIGMOID, Mode::kAdd, {Kind::kSigmoid}},
    {Stored::FUSE_ADD_TANH, Mode::kAdd, {Kind::kTanh}},
    {Stored::FUSE_ADD_H_SWISH, Mode::kAdd, kHardSwish},
};

constexpr std::pair<Stored, Special> kSpecialModes[] = {
    {Stored::ERFC, Special::kErfc},
    {Stored::ERFINV, Special::kErfInverse},
    {Stored::ERFCINV, Special::kErfcInverse},
    {Stored::ATAN2, Special::kAtan2},
    {Stored::LOG_SUM_EXP, Special::kLogSumExp},
    {Stored::RMULH, Special::kMulHigh},
    {Stored::ABS_GRAD, Special::kAbsGrad},
    {Stored::SIGMOID_GRAD, Special::kSigmoidGrad},
    {Stored::TANH_GRAD, Special::kTanhGrad},
    {Stored::FAST_TANH_GRAD, Special::kFastTanhGrad},
    {Stored::H_SWISH_GRAD, Special::kHardSwishGrad},
    {Stored::SILU_GRAD, Special::kSiluGrad},
    {Stored::GELU_GRAD, Special::kGeluGrad},
    {Stored::ASINH_GRAD, Special::kAsinhGrad},
    {Stored::ACOSH_GRAD, Special::kAcoshGrad},
    {Stored::ATANH_GRAD, Special::kAtanhGrad},
    {Stored::SOFTPLUS_GRAD, Special::kSoftplusGrad},
    {Stored::RELU6_GRAD, Special::kRelu6Grad},
    {Stored::HSIGMOID_GRAD, Special::kHardSigmoidGrad},
    {Stored::PRELU_GRAD, Special::kPReluGrad},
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

// Where the bounds cross, the lower one wins for what lies at or below it.
ValueId Clip(Source& op, const std::vector<ValueId>& inputs) {
  const ValueId clipped = op.Apply(Mode::kClip, inputs);
  const ValueId low = inputs[1];
  if (op.constant(low) && op.constant(inputs[2])) {
    const Tensor crossed = op.constant(op.Apply(Mode::kLess, {inputs[2], low}));
    if (crossed && crossed.count() == 1 && !*crossed.data<bool>()) return clipped;
  }
  return op.Apply(Mode::kSelect, {op.Apply(Mode::kLessEqual, {inputs[0], low}), low, clipped});
}

int InputCount(Stored mode) {
  if (mode == Stored::CLIP || mode == Stored::COND_LT_MOV || mode == Stored::COND_LEQ_MOV) return 3;
  return mode == Stored::MOD || mode == Stored::SWITCH_GT0 || mode == Stored::NEQ ? 2 : 1;
}

// The modes that take several nodes, or whose node depends on the type.
ValueId Compose(Source& op, Stored mode, const std::vector<ValueId>& inputs) {
  if (*fb::EnumNameElemwiseMode(mode) == '\0') Unsupported("mode ", static_cast<int64_t>(mode));
  Require(std::ssize(inputs) == InputCount(mode), "expected ", InputCount(mode), " inputs, got ",
          inputs.size());
  const ValueId x = inputs[0];
  switch (mode) {
    case Stored::MOD:
      return op.Apply(IsFloat(op.dtype(x)) ? Mode::kFmod : Mode::kMod, inputs);
    case Stored::RELU6:
      if (IsFloat(op.dtype(x))) return op.Activate({Kind::kClamp, 0, 6}, x);
      return op.Apply(Mode::kClip, {x, op.ScalarLike(x, 0), op.ScalarLike(x, 6)});
    case Stored::CLIP:
      return Clip(op, inputs);
    case Stored::SQUARE:
      return op.Apply(Mode::kMul, {x, x});
    case Stored::SIGN:
      // Unlike ONNX's, this gives 0 for a NaN.
      return op.Apply(Mode::kSub,
                      {op.CastTo(op.dtype(x), op.Apply(Mode::kLess, {op.ScalarLike(x, 0), x})),
                       op.CastTo(op.dtype(x), op.Apply(Mode::kLess, {x, op.ScalarLike(x, 0)}))});
    case Stored::ROUND:
      return Round(op, x);
    case Stored::FAST_TANH:
      return FastTanh(op, x);
    case Stored::LOGSIGMOID:
      return op.Apply(Mode::kNegate, {op.Apply(Mode::kSoftplus, {op.Apply(Mode::kNegate, {x})})});
    case Stored::NEQ:
      return op.Apply(Mode::kNot, {op.Apply(Mode::kEqual, inputs)});
    case Stored::ISNAN:
      return op.IsNan(x);
    case Stored::ISINF:
      return op.IsInfinite(x);
    case Stored::SWITCH_GT0:
      return OrZero(op, op.Apply(Mode::kLess, {op.ScalarLike(x, 0), x}), inputs[1]);
    case Stored::COND_LT_MOV:
      return OrZero(op, op.Apply(Mode::kLess, {x, inputs[1]}), inputs[2]);
    case Stored::COND_LEQ_MOV:
      return OrZero(op, op.Apply(Mode::kLessEqual, {x, inputs[1]}), inputs[2]);
    default:
      UnsupportedChoice("mode", mode, fb::EnumNameElemwiseMode);
  }
}

}  // namespace

ValueId ApplyMode(Source& op, Stored mode, const std::vector<ValueId>& inputs) {
  for (const auto& [stored, special] : kSpecialModes) {
    if (stored == mode) return op.Add(SpecialFunction{special}, inputs);
  }
  const DType dtype = op.dtype(inputs.front());
  const DirectMode* direct = std::ranges::find(kDirectModes, mode, &DirectMode::stored);
  if (dtype == DType::kF16) {
    // A mode rounds only its result.
    if (direct != std::end(kDirectModes) && direct->activation)
      return op.Add(Elemwise{direct->mode, direct->activation}, inputs);
    if (inputs.size() == 1 && (mode == Stored::FAST_TANH || mode == Stored::LOGSIGMOID))
      return op.CastTo(dtype, Compose(op, mode, {op.CastTo(DType::kF32, inputs[0])}));
  }
  if (direct == std::end(kDirectModes)) return op.CastTo(dtype, Compose(op, mode, inputs));
  const bool only_activates = direct->mode == Mode::kIdentity && inputs.size() == 1;
  const ValueId y = only_activates ? inputs.front() : op.Apply(direct->mode, inputs);
  return op.Activate(direct->activation, op.CastTo(dtype, y));
}

}  // namespace relite::mge
