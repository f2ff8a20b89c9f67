// Between vectors of floats and 8-bit codes. Included once for each instruction set.
#if defined(RELITE_DNN_CPU_INT8_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELITE_DNN_CPU_INT8_INL_H_
#undef RELITE_DNN_CPU_INT8_INL_H_
#else
#define RELITE_DNN_CPU_INT8_INL_H_
#endif

#include "dnn/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {

inline constexpr hn::ScalableTag<int32_t> kInts;
inline constexpr hn::ScalableTag<uint8_t> kBytes;
using Ints = hn::Vec<hn::ScalableTag<int32_t>>;
using Bytes = hn::Vec<hn::ScalableTag<uint8_t>>;
inline constexpr int64_t kByteLanes = 4 * kLanes;

// These touch only the first `count` lanes, or all if there are fewer.
template <typename D>
HWY_INLINE hn::Vec<D> LoadFirst(D tag, const hn::TFromD<D>* from, int64_t count) {
  return count >= int64_t{hn::MaxLanes(D())} ? hn::LoadU(tag, from) : hn::LoadN(tag, from, count);
}
template <typename D>
HWY_INLINE void StoreFirst(hn::Vec<D> value, D tag, hn::TFromD<D>* to, int64_t count) {
  if (count >= int64_t{hn::MaxLanes(D())}) return hn::StoreU(value, tag, to);
  hn::StoreN(value, tag, to, count);
}

// Ties go to even. It spares x86 the fix that Highway makes for values beyond int32.
HWY_INLINE Ints RoundInRange(Vec x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Ints{_mm512_cvtps_epi32(x.raw)};
#elif HWY_TARGET == HWY_AVX2
  return Ints{_mm256_cvtps_epi32(x.raw)};
#else
  return hn::NearestInt(x);
#endif
}

// Halves go away from zero. Adding a whole half would also move the float just below it up to 1.
HWY_INLINE Vec RoundAway(Vec x) {
  return hn::Trunc(hn::Add(x, hn::CopySign(Splat(0.49999997f), x)));
}

template <typename Code>
HWY_INLINE Ints LoadCodes(const Code* from, int64_t count) {
  return hn::PromoteTo(kInts, LoadFirst(hn::Rebind<Code, Tag>(), from, count));
}

// Stores round(scaled) + zero_point, saturated. NaN becomes the lowest code.
class CodeWriter {
 public:
  HWY_INLINE CodeWriter(bool is_signed, int32_t zero_point)
      : low_(Splat(static_cast<float>((is_signed ? -128 : 0) - zero_point))),
        high_(hn::Add(low_, Splat(255))),
        zero_point_(hn::Set(kInts, zero_point)) {}

  HWY_INLINE void operator()(Vec scaled, void* to, int64_t count) const {
    const Vec bounded = hn::Min(hn::IfThenElse(hn::Gt(scaled, low_), scaled, low_), high_);
    const Ints codes = hn::Add(RoundInRange(bounded), zero_point_);
    const hn::Rebind<uint8_t, Tag> narrow;
    StoreFirst(hn::TruncateTo(narrow, hn::BitCast(hn::RebindToUnsigned<Tag>(), codes)), narrow,
               static_cast<uint8_t*>(to), count);
  }

 private:
  Vec low_;
  Vec high_;
  Ints zero_point_;
};

}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
