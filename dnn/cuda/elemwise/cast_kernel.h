// Converts between any two element types, by the rules of Cast.
#pragma once

#include "dnn/cuda/elemwise/element.h"
#include "dnn/cuda/kernels/loops.h"

namespace relite::cuda {

struct CastElements {
  static constexpr uint32_t kMostThreads = 256;
  using Kind = ElementType::Kind;

  // Truncates, and sets the last bit if that lost anything, so that rounding the result again to a
  // half gives what rounding `value` would.
  static RELITE_DEVICE float RoundToOdd(double value) {
    const auto nearest = static_cast<float>(value);
    if (nearest == value || value != value) return nearest;
    return BitCast<float>((BitCast<uint32_t>(nearest) - (fabsf(nearest) > fabs(value))) | 1);
  }

  static RELITE_DEVICE uint32_t BrainFloatBits(float value) {
    const auto bits = BitCast<uint32_t>(value);
    if (value != value) return bits >> 16 | 0x40;
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;  // Ties go to even.
  }

  RELITE_DEVICE double Real(uint64_t bits) const {
    if (from_type.size == 8) return BitCast<double>(bits);
    if (from_type.size == 4) return BitCast<float>(static_cast<uint32_t>(bits));
    if (from_type.kind == Kind::kFloat) return ToFloat(Half{static_cast<uint16_t>(bits)});
    return BitCast<float>(static_cast<uint32_t>(bits << 16));
  }

  template <typename Number>
  RELITE_DEVICE uint64_t RealBits(Number value) const {
    if (to_type.size == 8) return BitCast<uint64_t>(static_cast<double>(value));
    if (to_type.size == 4) return BitCast<uint32_t>(static_cast<float>(value));
    if (to_type.kind == Kind::kBrainFloat) return BrainFloatBits(static_cast<float>(value));
    return FromFloat<Half>(RoundToOdd(static_cast<double>(value))).bits;
  }

  RELITE_DEVICE uint64_t IntegerBits(double value) const {
    if (value != value) return 0;
    if (to_type.kind == Kind::kUnsigned && to_type.size == 8 && value >= 0)
      return value < 0x1p64 ? static_cast<uint64_t>(value) : UINT64_MAX;
    return value < 0x1p63 ? static_cast<int64_t>(fmax(value, -0x1p63)) : INT64_MAX;
  }

  RELITE_DEVICE uint64_t Convert(uint64_t bits) const {
    if (from_type.is_real()) {
      const double value = Real(bits);
      if (to_type.kind == Kind::kBool) return value != 0;
      return to_type.is_real() ? RealBits(value) : IntegerBits(value);
    }
    const uint64_t value = from_type.Integer(bits);
    if (to_type.kind == Kind::kBool) return value != 0;
    if (!to_type.is_real()) return value;
    return from_type.kind == Kind::kSigned ? RealBits(static_cast<int64_t>(value))
                                           : RealBits(value);
  }

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < loops.items; item += thread.GlobalCount()) {
      const auto place = loops.At(item);
      StoreBits(Convert(LoadBits(from, place.offsets[1], from_type.size)), to, place.offsets[0],
                to_type.size);
    }
  }

  void* to;
  const void* from;
  ElementType to_type, from_type;
  Loops<2> loops;
};

}  // namespace relite::cuda
