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
  kExp,
  kLog,
  kSqrt,
  kReciprocal,
  kErf,
  kSin,
  kCos,
  kNot,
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
