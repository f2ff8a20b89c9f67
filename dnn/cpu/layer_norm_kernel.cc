#include "dnn/cpu/layer_norm_kernel.h"

#include <algorithm>
#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/layer_norm_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"
#include "dnn/cpu/unrolled-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

struct Moments {
  double mean = 0;
  double mean_square = 0;
};

// Those of each row's values minus its center.
template <int kRows>
HWY_INLINE std::array<Moments, kRows> MomentsAround(const std::array<float, kRows>& centers,
                                                    const float* in, int64_t length) {
  constexpr int64_t kPart = 64 * kLanes;  // Two levels of sums keep a long one accurate.
  const double weight = 1.0 / length;
  std::array<Moments, kRows> moments;
  for (int64_t first = 0; first < length; first += kPart) {
    Vec sums[kRows];
    Vec squares[kRows];
    Unrolled<kRows>([&](int r) HWY_ATTR { sums[r] = squares[r] = Splat(0); });
    ForEachVector(std::min(kPart, length - first), [&](int64_t i, int64_t count) HWY_ATTR {
      Unrolled<kRows>([&](int r) HWY_ATTR {
        const float* from = in + r * length + first + i;
        const Vec center = Splat(centers[r]);
        const Vec x = count >= kLanes ? LoadAll(from) : hn::LoadNOr(center, kTag, from, count);
        const Vec offset = hn::Sub(x, center);
        sums[r] = hn::Add(sums[r], offset);
        squares[r] = hn::MulAdd(offset, offset, squares[r]);
      });
    });
    Unrolled<kRows>([&](int r) HWY_ATTR {
      moments[r].mean += hn::ReduceSum(kTag, sums[r]) * weight;
      moments[r].mean_square += hn::ReduceSum(kTag, squares[r]) * weight;
    });
  }
  return moments;
}

template <int kRows>
HWY_INLINE void Normalize(const float* in, int64_t length, float epsilon, const float* scale,
                          const float* bias, float* out) {
  // The second pass also finds what rounding left of the mean, so a constant row gives zeros.
  std::array<float, kRows> centers = {};
  const std::array<Moments, kRows> rough = MomentsAround<kRows>(centers, in, length);
  Unrolled<kRows>([&](int r) { centers[r] = static_cast<float>(rough[r].mean); });
  const std::array<Moments, kRows> rest = MomentsAround<kRows>(centers, in, length);
  Vec factors[kRows];
  Vec remainders[kRows];
  Unrolled<kRows>([&](int r) HWY_ATTR {
    const double variance = std::max(rest[r].mean_square - rest[r].mean * rest[r].mean, 0.0);
    factors[r] = Splat(static_cast<float>(1 / std::sqrt(variance + epsilon)));
    remainders[r] = Splat(static_cast<float>(rest[r].mean));
  });
  ForEachVector(length, [&](int64_t i, int64_t count) HWY_ATTR {
    const Vec gain = scale != nullptr ? LoadUpTo(scale + i, count) : Splat(1);
    const Vec shift = bias != nullptr ? LoadUpTo(bias + i, count) : Splat(0);
    Unrolled<kRows>([&](int r) HWY_ATTR {
      const Vec offset = hn::Sub(LoadUpTo(in + r * length + i, count), Splat(centers[r]));
      const Vec y = hn::Mul(hn::Sub(offset, remainders[r]), factors[r]);
      StoreUpTo(hn::MulAdd(y, gain, shift), out + r * length + i, count);
    });
  });
}

// Rows go in groups, which hides the latency of each one's sums and root.
void Rows(const float* in, int64_t rows, int64_t length, float epsilon, const float* scale,
          const float* bias, float* out) {
  constexpr int kGroup = 4;
  int64_t row = 0;
  for (; row + kGroup <= rows; row += kGroup)
    Normalize<kGroup>(in + row * length, length, epsilon, scale, bias, out + row * length);
  for (; row < rows; ++row)
    Normalize<1>(in + row * length, length, epsilon, scale, bias, out + row * length);
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

LayerNormKernel LayerNormKernelFor(Isa isa) { return RELITE_FOR_ISA(isa, Rows); }

}  // namespace relite::cpu
#endif
