// Elemwise on integers and bools of any width.
#pragma once

#include "dnn/cuda/elemwise/element.h"
#include "dnn/cuda/elemwise/mode.h"
#include "dnn/cuda/kernels/loops.h"

namespace relite::cuda {

// Values are extended to 64 bits and held unsigned, so that they wrap around.
struct IntegerElemwise {
  static constexpr uint32_t kMostThreads = 256;
  static constexpr int kMostInputs = 4;
  static constexpr uint64_t kMinusOne = UINT64_MAX;
  using Mode = ElemwiseMode;

  RELITE_DEVICE bool Less(uint64_t x, uint64_t y) const {
    return is_signed ? static_cast<int64_t>(x) < static_cast<int64_t>(y) : x < y;
  }
  RELITE_DEVICE bool IsNegative(uint64_t x) const { return Less(x, 0); }
  RELITE_DEVICE uint64_t Magnitude(uint64_t x) const { return IsNegative(x) ? 0 - x : x; }
  RELITE_DEVICE uint64_t Max(uint64_t x, uint64_t y) const { return Less(x, y) ? y : x; }
  RELITE_DEVICE uint64_t Min(uint64_t x, uint64_t y) const { return Less(x, y) ? x : y; }

  RELITE_DEVICE uint64_t Divide(uint64_t x, uint64_t y) const {
    if (y == 0) {
      *fault = Fault::kDivisionByZero;
      return 0;
    }
    const bool signs_differ = IsNegative(x) != IsNegative(y);
    const uint64_t magnitude = Magnitude(x) / Magnitude(y);
    uint64_t quotient = signs_differ ? 0 - magnitude : magnitude;
    const bool rounds_down = mode == Mode::kFloorDiv || mode == Mode::kMod;
    if (rounds_down && signs_differ && quotient * y != x) --quotient;
    return mode == Mode::kDiv || mode == Mode::kFloorDiv ? quotient : x - quotient * y;
  }

  RELITE_DEVICE uint64_t Power(uint64_t x, uint64_t y) const {
    if (IsNegative(y) && x != 1 && x != kMinusOne) return 0;
    uint64_t result = 1;
    for (; y != 0; y >>= 1, x *= x) {
      if (y & 1) result *= x;
    }
    return result;
  }

  RELITE_DEVICE uint64_t ShiftRight(uint64_t x, uint64_t count) const {
    const uint64_t sign = IsNegative(x) ? kMinusOne : 0;
    return count < 64 ? ((x ^ sign) >> count) ^ sign : sign;
  }

  RELITE_DEVICE uint64_t Apply(uint64_t x, uint64_t y, uint64_t z, uint64_t w) const {
    switch (mode) {
      case Mode::kAbs:
        return Magnitude(x);
      case Mode::kNegate:
        return 0 - x;
      case Mode::kNot:
        return x == 0;
      case Mode::kBitNot:
        return ~x;
      case Mode::kAdd:
        return x + y;
      case Mode::kSub:
        return x - y;
      case Mode::kMul:
        return x * y;
      case Mode::kDiv:
      case Mode::kFloorDiv:
      case Mode::kMod:
      case Mode::kFmod:
        return Divide(x, y);
      case Mode::kPow:
        return Power(x, y);
      case Mode::kMax:
        return Max(x, y);
      case Mode::kMin:
        return Min(x, y);
      case Mode::kPRelu:
        return IsNegative(x) ? x * y : x;
      case Mode::kLess:
        return Less(x, y);
      case Mode::kLessEqual:
        return !Less(y, x);
      case Mode::kEqual:
        return x == y;
      case Mode::kAnd:
      case Mode::kBitAnd:
        return x & y;
      case Mode::kOr:
      case Mode::kBitOr:
        return x | y;
      case Mode::kXor:
      case Mode::kBitXor:
        return x ^ y;
      case Mode::kShiftLeft:
        return y < 64 ? x << y : 0;
      case Mode::kShiftRight:
        return ShiftRight(x, y);
      case Mode::kMulAdd:
        return x * y + z;
      case Mode::kClip:
        return Min(Max(x, y), z);
      case Mode::kSelect:
        return x != 0 ? y : z;
      case Mode::kMulAdd4:
        return x * y + z * w;
      default:
        return x;  // Those that round, too. The other modes take no integers.
    }
  }

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < loops.items; item += thread.GlobalCount()) {
      const auto place = loops.At(item);
      uint64_t in[kMostInputs] = {};
      RELITE_UNROLL
      for (int i = 0; i < kMostInputs; ++i) {
        if (i < input_count) in[i] = input_types[i].LoadInteger(inputs[i], place.offsets[i + 1]);
      }
      const uint64_t result = output_type.Integer(Apply(in[0], in[1], in[2], in[3]));
      StoreBits(relu ? Max(result, 0) : result, output, place.offsets[0], output_type.size);
    }
  }

  Mode mode;
  bool relu;
  bool is_signed;
  int input_count;
  ElementType output_type;
  ElementType input_types[kMostInputs];
  void* output;
  const void* inputs[kMostInputs];
  Fault* fault;
  Loops<kMostInputs + 1> loops;
};

}  // namespace relite::cuda
