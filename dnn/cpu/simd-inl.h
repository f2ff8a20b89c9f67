// Vector types and helpers for kernel files. Included once for each instruction set.
#if defined(RELITE_DNN_CPU_SIMD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELITE_DNN_CPU_SIMD_INL_H_
#undef RELITE_DNN_CPU_SIMD_INL_H_
#else
#define RELITE_DNN_CPU_SIMD_INL_H_
#endif

#include <hwy/highway.h>

#include "dnn/core/isa.h"

// The copy of a kernel file's `name` that was compiled for `isa`.
#if HWY_ARCH_ARM_A64
#define RELITE_FOR_ISA(isa, name) (static_cast<void>(isa), N_NEON_WITHOUT_AES::name)
#else
#define RELITE_FOR_ISA(isa, name)                 \
  (::relite::Isa::kAvx512 == (isa) ? N_AVX3::name \
   : ::relite::Isa::kAvx2 == (isa) ? N_AVX2::name \
                                   : N_SSE2::name)
#endif

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vec = hn::Vec<Tag>;
inline constexpr Tag kTag;
inline constexpr int64_t kLanes = hn::MaxLanes(kTag);
inline constexpr int kVectorRegisters = HWY_ARCH_ARM_A64 || HWY_TARGET <= HWY_AVX3 ? 32 : 16;

HWY_INLINE Vec Splat(float value) { return hn::Set(kTag, value); }
HWY_INLINE Vec LoadAll(const float* from) { return hn::LoadU(kTag, from); }
HWY_INLINE void StoreAll(Vec value, float* to) { hn::StoreU(value, kTag, to); }

// These touch only the first `count` lanes, or all if there are fewer. The rest load as zero.
HWY_INLINE Vec LoadUpTo(const float* from, int64_t count) {
  return count >= kLanes ? LoadAll(from) : hn::LoadN(kTag, from, count);
}
HWY_INLINE void StoreUpTo(Vec value, float* to, int64_t count) {
  if (count >= kLanes) return StoreAll(value, to);
  hn::StoreN(value, kTag, to, count);
}

// Calls body(first, count) for each vector of a run. The count is a constant in all calls but the
// last, so that LoadUpTo and StoreUpTo cost nothing extra there.
template <typename Body>
HWY_INLINE void ForEachVector(int64_t length, const Body& body) {
  int64_t first = 0;
  for (; first + kLanes <= length; first += kLanes) {
    [[clang::always_inline]] body(first, kLanes);
  }
  if (first < length) {
    [[clang::always_inline]] body(first, length - first);
  }
}

#if HWY_ARCH_ARM_A64
// NaN on either side wins. Highway's Max and Min are the instructions that drop it.
HWY_INLINE Vec Larger(Vec a, Vec b) { return Vec(vmaxq_f32(a.raw, b.raw)); }
HWY_INLINE Vec Smaller(Vec a, Vec b) { return Vec(vminq_f32(a.raw, b.raw)); }
HWY_INLINE Vec Clamp(Vec x, Vec low, Vec high) { return Smaller(high, Larger(low, x)); }
#else
// x86's maximum and minimum return their second operand if either is NaN, so NaN in `x` survives.
HWY_INLINE Vec Clamp(Vec x, Vec low, Vec high) { return hn::Min(high, hn::Max(low, x)); }

// NaN on either side wins.
HWY_INLINE Vec Larger(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(a), a, hn::Max(a, b)); }
HWY_INLINE Vec Smaller(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(a), a, hn::Min(a, b)); }
#endif

}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
