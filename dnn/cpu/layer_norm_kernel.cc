#include "dnn/cpu/layer_norm_kernel.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/layer_norm_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

struct Moments {
  double mean = 0;
  double mean_square = 0;
};

// Those of the values minus `center`.
HWY_INLINE Moments MomentsAround(float center, const float* in, int64_t length) {
  constexpr int64_t kPart = 64 * kLanes;  // Two levels of sums keep a long one accurate.
  double total = 0;
  double total_squares = 0;
  for (int64_t first = 0; first < length; first += kPart) {
    Vec sum = Splat(0);
    Vec squares = Splat(0);
    ForEachVector(std::min(kPart, length - first), [&](int64_t i, int64_t count) HWY_ATTR {
      const float* from = in + first + i;
      const Vec x = count >= kLanes ? LoadAll(from) : hn::LoadNOr(Splat(center), kTag, from, count);
      const Vec offset = hn::Sub(x, Splat(center));
      sum = hn::Add(sum, offset);
      squares = hn::MulAdd(offset, offset, squares);
    });
    total += hn::ReduceSum(kTag, sum);
    total_squares += hn::ReduceSum(kTag, squares);
  }
  return {total / length, total_squares / length};
}

void Row(const float* in, int64_t length, float epsilon, const float* scale, const float* bias,
         float* out) {
  // The second pass also finds what rounding left of the mean, so a constant row gives zeros.
  const auto center = static_cast<float>(MomentsAround(0, in, length).mean);
  const Moments rest = MomentsAround(center, in, length);
  const double variance = std::max(rest.mean_square - rest.mean * rest.mean, 0.0);
  const Vec factor = Splat(static_cast<float>(1 / std::sqrt(variance + epsilon)));
  const Vec remainder = Splat(static_cast<float>(rest.mean));
  ForEachVector(length, [&](int64_t i, int64_t count) HWY_ATTR {
    Vec y = hn::Mul(hn::Sub(hn::Sub(LoadUpTo(in + i, count), Splat(center)), remainder), factor);
    if (scale != nullptr) y = hn::Mul(y, LoadUpTo(scale + i, count));
    if (bias != nullptr) y = hn::Add(y, LoadUpTo(bias + i, count));
    StoreUpTo(y, out + i, count);
  });
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

LayerNormKernel LayerNormKernelFor(Isa isa) { return RELITE_FOR_ISA(isa, Row); }

}  // namespace relite::cpu
#endif
