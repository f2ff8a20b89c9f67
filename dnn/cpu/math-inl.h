// Transcendental functions of vectors. NaN passes through all of them.
#if defined(RELITE_DNN_CPU_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELITE_DNN_CPU_MATH_INL_H_
#undef RELITE_DNN_CPU_MATH_INL_H_
#else
#define RELITE_DNN_CPU_MATH_INL_H_
#endif

#include <numbers>

#include "dnn/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {

// The coefficients start at the constant term.
template <typename... Rest>
HWY_INLINE Vec Polynomial(Vec x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Splat(first);
  } else {
    return hn::MulAdd(Polynomial(x, rest...), x, Splat(first));
  }
}

// e^x * 2^shift, for an x that keeps the result's exponent in [-127, 128]. The two ends give 0
// and infinity.
HWY_INLINE Vec ScaledExp(Vec x, float shift) {
  // Adding this rounds to an integer and leaves it, with the exponent's bias, in the low bits.
  const Vec magic = Splat(0x1.8p23f + 127 + shift);
  const Vec biased = hn::MulAdd(x, Splat(std::numbers::log2e_v<float>), magic);
  const Vec n = hn::Sub(biased, magic);
  // ln 2 in two parts, of which the first multiplies exactly.
  const Vec r = hn::NegMulAdd(n, Splat(-2.12194440e-4f), hn::NegMulAdd(n, Splat(0.693359375f), x));
  const hn::RebindToSigned<Tag> ints;
  const Vec power = hn::BitCast(kTag, hn::ShiftLeft<23>(hn::BitCast(ints, biased)));
  // A minimax fit on |r| <= ln 2 / 2, with a relative error of 1e-7.
  return hn::Mul(power, Polynomial(r, 1.0f, 0.999999705f, 0.499991461f, 0.166676401f, 0.0418983901f,
                                   0.0082902294f));
}

// Overflows from 88.38 on instead of 88.72, which no ratio of exponentials can tell.
HWY_INLINE Vec QuickExp(Vec x) { return ScaledExp(Clamp(x, Splat(-88.0f), Splat(89.0f)), 0); }

HWY_INLINE Vec Exp(Vec x) {
  const Vec large = hn::Mul(ScaledExp(hn::Min(Splat(89.0f), x), -1), Splat(2));
  return hn::IfThenElse(hn::Gt(x, Splat(88.0f)), large, QuickExp(x));
}

// 2^t, or 1 + 2^t.
template <bool kPlusOne = false>
HWY_INLINE Vec Exp2(Vec t) {
  // A minimax fit on [0, 1], with a relative error of 1e-7.
  const auto of_fraction = [](Vec fraction) HWY_ATTR {
    return Polynomial(fraction, 1.0f, 0.693151295f, 0.240164444f, 0.055799935f, 0.00901699997f,
                      0.00186714449f);
  };
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  // These two instructions saturate, so the exponent needs no clamp.
  const Vec fraction = {_mm512_reduce_ps(t.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
  const Vec power = {_mm512_scalef_ps(of_fraction(fraction).raw, t.raw)};
  return kPlusOne ? hn::Add(Splat(1), power) : power;
#else
  t = Clamp(t, Splat(-127), Splat(128));
  const Vec whole = hn::Floor(t);
  const auto biased = hn::BitCast(hn::RebindToSigned<Tag>(), hn::Add(whole, Splat(0x1p23f + 127)));
  return hn::MulAdd(of_fraction(hn::Sub(t, whole)), hn::BitCast(kTag, hn::ShiftLeft<23>(biased)),
                    Splat(kPlusOne ? 1 : 0));
#endif
}

HWY_INLINE Vec OnePlusExp2(Vec t) { return Exp2<true>(t); }

HWY_INLINE Vec Sigmoid(Vec x) { return hn::Div(Splat(1), hn::Add(Splat(1), QuickExp(hn::Neg(x)))); }

// x / (1 + e^-gate), in half the time of a Sigmoid. Its relative error reaches 5e-6 at a gate of
// -80, where the result is 1e-33.
HWY_INLINE Vec Gated(Vec x, Vec gate) {
  return hn::Div(x, OnePlusExp2(hn::Mul(gate, Splat(-std::numbers::log2e_v<float>))));
}

HWY_INLINE Vec Tanh(Vec x) {
  const Vec size = hn::Abs(x);
  // Near 0 the quotient cancels, and the Taylor series takes over.
  const Vec series =
      hn::Mul(x, Polynomial(hn::Mul(x, x), 1.0f, -1.0f / 3, 2.0f / 15, -17.0f / 315, 62.0f / 2835));
  const Vec quotient =
      hn::Sub(Splat(1), hn::Div(Splat(2), hn::Add(QuickExp(hn::Add(size, size)), Splat(1))));
  return hn::IfThenElse(hn::Lt(size, Splat(0.3f)), series, hn::CopySign(quotient, x));
}

// For x >= 0. A minimax fit with an absolute error of 1e-8. That error has one sign over long
// stretches and adds up in the product after a GELU, so it has to stay below the rounding.
HWY_INLINE Vec Erfc(Vec x) {
  const Vec t = hn::Div(Splat(1), hn::MulAdd(x, Splat(0.39f), Splat(1)));
  const Vec factor = Polynomial(t, 0.235325217f, 0.0913883299f, 0.649559617f, -0.635400593f,
                                0.886664569f, -0.22753714f);
  return hn::Mul(hn::Mul(t, factor), QuickExp(hn::Neg(hn::Mul(x, x))));
}

HWY_INLINE Vec Erf(Vec x) {
  const Vec size = hn::Abs(x);
  const Vec series = hn::Mul(
      hn::Mul(x, Splat(2 * std::numbers::inv_sqrtpi_v<float>)),
      Polynomial(hn::Mul(x, x), 1.0f, -1.0f / 3, 1.0f / 10, -1.0f / 42, 1.0f / 216, -1.0f / 1320));
  return hn::IfThenElse(hn::Lt(size, Splat(0.5f)), series,
                        hn::CopySign(hn::Sub(Splat(1), Erfc(size)), x));
}

// (1 + tanh(u)) / 2 is sigmoid(2u).
HWY_INLINE Vec GeluTanh(Vec x) {
  return Gated(x, hn::Mul(x, Polynomial(hn::Mul(x, x), 1.59576912f, 0.0713548163f)));
}

HWY_INLINE Vec Gelu(Vec x) {
  // A minimax fit to the logarithm of the normal distribution's tail, which leaves an error of 2e-8
  // in the result and keeps falling beyond the fitted range.
  const Vec tail =
      Exp2(Polynomial(hn::Abs(x), -1.0f, -1.151106f, -0.459198296f, -0.0525336154f, 0.00712686637f,
                      -0.000191704341f, -0.000161293516f, 3.37377496e-05f, -2.3349437e-06f));
  return hn::Mul(x, hn::IfThenElse(hn::Lt(x, Splat(0)), tail, hn::Sub(Splat(1), tail)));
}

}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
