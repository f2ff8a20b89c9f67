// Elemwise::Mode, for kernels.
#pragma once

namespace relite::cuda {

// In the same order.
enum class ElemwiseMode {
  kIdentity,
  kAbs,
  kNegate,
  kFloor,
  kCeil,
  kRound,
  kExp,
  kLog,
  kSqrt,
  kReciprocal,
  kErf,
  kExpm1,
  kLog1p,
  kSoftplus,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  kTan,
  kSin,
  kCos,
  kNot,
  kBitNot,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kFloorDiv,
  kMod,
  kFmod,
  kPow,
  kMax,
  kMin,
  kPRelu,
  kLess,
  kLessEqual,
  kEqual,
  kAnd,
  kOr,
  kXor,
  kBitAnd,
  kBitOr,
  kBitXor,
  kShiftLeft,
  kShiftRight,
  kMulAdd,
  kClip,
  kSelect,
  kMulAdd4,
};

template <typename Mode>
ElemwiseMode ModeOf(Mode mode) {
  static_assert(static_cast<int>(Mode::kMulAdd4) == static_cast<int>(ElemwiseMode::kMulAdd4));
  return static_cast<ElemwiseMode>(mode);
}

}  // namespace relite::cuda
