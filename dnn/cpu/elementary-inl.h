// Logarithms, powers and circular functions of vectors, for every float. Highway computes the usual
// arguments, and the C library the rest, lane by lane.
#if defined(RELITE_DNN_CPU_ELEMENTARY_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELITE_DNN_CPU_ELEMENTARY_INL_H_
#undef RELITE_DNN_CPU_ELEMENTARY_INL_H_
#else
#define RELITE_DNN_CPU_ELEMENTARY_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>

#include <cfloat>
#include <cmath>

#include "dnn/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {

using Lanes = hn::Mask<Tag>;

HWY_INLINE Lanes Within(Vec x, float low, float high) {
  return hn::And(hn::Ge(x, Splat(low)), hn::Le(x, Splat(high)));
}

// `result` in the `usual` lanes, and function(x, y) in the others.
HWY_INLINE Vec OrElse(Lanes usual, Vec result, float (*function)(float, float), Vec x, Vec y) {
  if (HWY_LIKELY(hn::AllTrue(kTag, usual))) return result;
  float xs[kLanes], ys[kLanes], flags[kLanes];
  StoreAll(x, xs);
  StoreAll(y, ys);
  StoreAll(hn::IfThenElseZero(usual, Splat(1)), flags);
#pragma nounroll
  for (int64_t i = 0; i < kLanes; ++i) {
    if (flags[i] == 0) xs[i] = function(xs[i], ys[i]);
  }
  return hn::IfThenElse(usual, result, LoadAll(xs));
}

template <float (*kFunction)(float)>
HWY_INLINE Vec OrElse(Lanes usual, Vec result, Vec x) {
  return OrElse(usual, result, [](float value, float) { return kFunction(value); }, x, x);
}

HWY_INLINE Vec Log(Vec x) { return OrElse<logf>(Within(x, FLT_MIN, FLT_MAX), hn::Log(kTag, x), x); }

HWY_INLINE Vec Log1p(Vec x) {
  return OrElse<log1pf>(Within(x, -0.999f, 1e30f), hn::Log1p(kTag, x), x);
}

HWY_INLINE Vec Expm1(Vec x) {
  // Below -20 the result rounds to -1.
  const Vec result = hn::Expm1(kTag, Larger(x, Splat(-20)));
  return OrElse<expm1f>(hn::Le(x, Splat(80)), hn::CopySign(result, x), x);
}

HWY_INLINE Vec Softplus(Vec x) {
  return hn::Add(Larger(x, Splat(0)), Log1p(Exp(hn::Neg(hn::Abs(x)))));
}

// Beyond this, Highway's reduction of the argument loses accuracy.
inline constexpr float kLargestAngle = 8192;

HWY_INLINE Vec Sin(Vec x) {
  return OrElse<sinf>(Within(x, -kLargestAngle, kLargestAngle), hn::Sin(kTag, x), x);
}

HWY_INLINE Vec Cos(Vec x) {
  return OrElse<cosf>(Within(x, -kLargestAngle, kLargestAngle), hn::Cos(kTag, x), x);
}

// In doubles, since the exponential magnifies the logarithm's error up to 88 times.
HWY_INLINE Vec Pow(Vec x, Vec y) {
  const hn::Repartition<double, Tag> doubles;
  const auto power = [&](auto base, auto exponent) HWY_ATTR {
    const auto logarithm = hn::Mul(exponent, hn::Log(doubles, base));
    const auto bounded = hn::Clamp(logarithm, hn::Set(doubles, -200), hn::Set(doubles, 200));
    return hn::DemoteTo(hn::Half<Tag>(), hn::Exp(doubles, bounded));
  };
  const Vec result =
      hn::Combine(kTag, power(hn::PromoteUpperTo(doubles, x), hn::PromoteUpperTo(doubles, y)),
                  power(hn::PromoteLowerTo(doubles, x), hn::PromoteLowerTo(doubles, y)));
  return OrElse(hn::And(Within(x, FLT_MIN, FLT_MAX), hn::IsFinite(y)), result, powf, x, y);
}

}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
