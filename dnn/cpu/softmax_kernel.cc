#include "dnn/cpu/softmax_kernel.h"

#include <algorithm>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/softmax_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

constexpr float kLowest = -std::numeric_limits<float>::infinity();

// Works on `steps` vectors that lie `stride` apart. Missing lanes load as -infinity, which adds
// nothing. With kAcrossLanes all lanes form one distribution, and otherwise each has its own. NaN
// need not win the maximum: it spoils the sum.
template <bool kAcrossLanes, typename LanesAt>
HWY_INLINE void Normalize(const float* in, int64_t steps, int64_t stride, const LanesAt& lanes_at,
                          bool log, float* out) {
  const auto load = [&](const float* from, int64_t step) HWY_ATTR {
    const int64_t lanes = lanes_at(step);
    return lanes >= kLanes ? LoadAll(from + step * stride)
                           : hn::LoadNOr(Splat(kLowest), kTag, from + step * stride, lanes);
  };
  Vec largest = Splat(kLowest);
  for (int64_t step = 0; step < steps; ++step) largest = hn::Max(load(in, step), largest);
  if (kAcrossLanes) largest = hn::MaxOfLanes(kTag, largest);

  constexpr int64_t kStepsPerPart = 256;  // Two levels of sums keep a long one accurate.
  Vec sum = Splat(0);
  for (int64_t first = 0; first < steps; first += kStepsPerPart) {
    Vec part = Splat(0);
    for (int64_t step = first; step < std::min(first + kStepsPerPart, steps); ++step) {
      const Vec shifted = hn::Sub(load(in, step), largest);
      const Vec power = QuickExp(shifted);
      part = hn::Add(part, power);
      StoreUpTo(log ? shifted : power, out + step * stride, lanes_at(step));
    }
    sum = hn::Add(sum, part);
  }
  if (kAcrossLanes) sum = hn::SumOfLanes(kTag, sum);

  Vec scale = hn::Div(Splat(1), sum);
  Vec shift = Splat(0);
  if (log) {
    alignas(64) float logs[kLanes];
    StoreAll(sum, logs);
    for (int lane = 0; lane < (kAcrossLanes ? 1 : kLanes); ++lane)
      logs[lane] = -std::log(logs[lane]);
    scale = Splat(1);
    shift = kAcrossLanes ? Splat(logs[0]) : LoadAll(logs);
  }
  for (int64_t step = 0; step < steps; ++step)
    StoreUpTo(hn::MulAdd(load(out, step), scale, shift), out + step * stride, lanes_at(step));
}

void Row(const float* in, int64_t length, bool log, float* out) {
  Normalize<true>(
      in, (length + kLanes - 1) / kLanes, kLanes,
      [=](int64_t step) { return length - step * kLanes; }, log, out);
}

void Columns(const float* in, int64_t length, int64_t stride, int64_t columns, bool log,
             float* out) {
  for (int64_t first = 0; first < columns; first += kLanes) {
    Normalize<false>(
        in + first, length, stride, [=](int64_t) { return columns - first; }, log, out + first);
  }
}

constexpr SoftmaxKernels kKernels = {Row, Columns};

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

SoftmaxKernels SoftmaxKernels::For(Isa isa) { return RELITE_FOR_ISA(isa, kKernels); }

}  // namespace relite::cpu
#endif
