// Plain loops, which the compiler vectorizes where the instruction set has the conversion.
#include "dnn/cpu/cast_kernel.h"

#include <bit>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/cast_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE int64_t Saturated(float x) {
  if (x >= 0x1p63f) return std::numeric_limits<int64_t>::max();
  if (x > -0x1p63f) return static_cast<int64_t>(x);
  return x < 0 ? std::numeric_limits<int64_t>::min() : 0;
}

template <typename To, typename From>
HWY_INLINE To Convert(From x) {
  if constexpr (std::is_same_v<From, Bool>) {
    return static_cast<To>(x.byte != 0);
  } else if constexpr (std::is_same_v<To, Bool> && std::is_same_v<From, float>) {
    return {std::bit_cast<uint32_t>(x) << 1 != 0};  // A comparison would flush denormals.
  } else if constexpr (std::is_same_v<To, Bool>) {
    return {x != 0};
  } else if constexpr (std::is_integral_v<To> && std::is_same_v<From, float>) {
    return static_cast<To>(Saturated(x));
  } else {
    return static_cast<To>(x);
  }
}

template <typename From, typename To>
void Run(const void* source, int64_t count, void* destination) {
  const From* HWY_RESTRICT from = static_cast<const From*>(source);
  To* HWY_RESTRICT to = static_cast<To*>(destination);
  if constexpr (std::is_integral_v<To> && sizeof(To) <= 4 && std::is_same_v<From, float>) {
    // Only AVX-512 has vectors of 64-bit conversions, which ordinary values do not need.
    const hn::RebindToSigned<Tag> ints;
    const hn::RebindToUnsigned<Tag> words;
    const hn::Rebind<std::make_unsigned_t<To>, Tag> narrow;
    auto largest = hn::Zero(ints);  // As bits, where NaN lies above every number.
    ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
      const Vec x = LoadUpTo(from + i, lanes);
      largest = hn::Max(largest, hn::BitCast(ints, hn::Abs(x)));
      const auto whole = hn::BitCast(words, hn::ConvertInRangeTo(ints, x));
      auto* out = reinterpret_cast<std::make_unsigned_t<To>*>(to + i);
      hn::Vec<decltype(narrow)> result;
      if constexpr (sizeof(To) == 4) {
        result = whole;
      } else {
        result = hn::TruncateTo(narrow, whole);
      }
      if (lanes == kLanes) return hn::StoreU(result, narrow, out);
      hn::StoreN(result, narrow, out, lanes);
    });
    if (hn::ReduceMax(ints, largest) < std::bit_cast<int32_t>(0x1p31f)) return;
#pragma clang loop vectorize(disable) unroll(disable)
    for (int64_t i = 0; i < count; ++i) to[i] = Convert<To>(from[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i] = Convert<To>(from[i]);
  }
}

CastKernel Choose(DType from, DType to) {
  using enum DType;
  static constexpr struct {
    DType from, to;
    CastKernel kernel;
  } kPairs[] = {
      {kF16, kF32, Run<_Float16, float>},  {kF32, kF16, Run<float, _Float16>},
      {kI64, kF32, Run<int64_t, float>},   {kF32, kI64, Run<float, int64_t>},
      {kI32, kF32, Run<int32_t, float>},   {kF32, kI32, Run<float, int32_t>},
      {kBool, kF32, Run<Bool, float>},     {kF32, kBool, Run<float, Bool>},
      {kI32, kI64, Run<int32_t, int64_t>}, {kI64, kI32, Run<int64_t, int32_t>},
      {kBool, kI64, Run<Bool, int64_t>},   {kI64, kBool, Run<int64_t, Bool>},
      {kU8, kF32, Run<uint8_t, float>},    {kI8, kF32, Run<int8_t, float>},
      {kU8, kI64, Run<uint8_t, int64_t>},  {kF32, kU8, Run<float, uint8_t>},
      {kF32, kI8, Run<float, int8_t>},     {kI16, kF32, Run<int16_t, float>},
      {kU16, kF32, Run<uint16_t, float>},  {kU8, kF16, Run<uint8_t, _Float16>},
      {kU8, kI32, Run<uint8_t, int32_t>},  {kI32, kU8, Run<int32_t, uint8_t>},
  };
  for (const auto& pair : kPairs) {
    if (pair.from == from && pair.to == to) return pair.kernel;
  }
  return nullptr;
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

CastKernel CastKernelFor(Isa isa, DType from, DType to) {
  return RELITE_FOR_ISA(isa, Choose)(from, to);
}

}  // namespace relite::cpu
#endif
