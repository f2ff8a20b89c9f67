#include "dnn/cpu/gemv_kernel.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/gemv_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kLongestSum = 256;
constexpr int64_t kFloatsAhead = 512;
constexpr int64_t kLineFloats = 16;

// The depth is cut into streams that advance together. That gives enough sums to hide the latency
// of a multiplication, and keeps more reads in flight than one stream does.
template <int kVectors, bool kPrefetches>
HWY_INLINE void Multiply(const Gemv& gemv, const Panel& panel) {
  constexpr int kStreams = kVectors > 2 ? 2 : 4;
  constexpr int64_t kWidth = kVectors * kLanes;
  const float* const row = gemv.row;
  const float* const weights = gemv.packed + panel.offset;
  const auto step = [&](int64_t k, Vec* sums) HWY_ATTR __attribute__((always_inline)) {
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      const float* from = weights + k * kWidth + v * kLanes;
      if (kPrefetches && v * kLanes % kLineFloats == 0) __builtin_prefetch(from + kFloatsAhead);
      sums[v] = hn::MulAdd(Splat(row[k]), hn::Load(kTag, from), sums[v]);
    }
  };

  const int64_t length = gemv.depth / kStreams;
  Vec totals[kVectors];
  std::fill_n(totals, kVectors, Splat(0));
  for (int64_t k = length * kStreams; k < gemv.depth; ++k) step(k, totals);
  for (int64_t first = 0; first < length; first += kLongestSum) {
    Vec sums[kStreams * kVectors];
#pragma unroll
    for (Vec& sum : sums) sum = Splat(0);
#pragma nounroll
    for (int64_t k = first; k < std::min(first + kLongestSum, length); ++k) {
#pragma unroll
      for (int s = 0; s < kStreams; ++s) step(s * length + k, sums + s * kVectors);
    }
#pragma unroll
    for (int i = 0; i < kStreams * kVectors; ++i)
      totals[i % kVectors] = hn::Add(totals[i % kVectors], sums[i]);
  }

  const Finish* finish = gemv.finish;
#pragma unroll
  for (int v = 0; v < kVectors; ++v) {
    const int64_t column = panel.first_column + v * kLanes;
    const int64_t lanes = v + 1 < kVectors ? kLanes : panel.columns - v * kLanes;
    Vec y = totals[v];
    if (gemv.bias != nullptr) y = hn::Add(y, LoadUpTo(gemv.bias + column, lanes));
    if (gemv.residual != nullptr) y = hn::Add(y, LoadUpTo(gemv.residual + column, lanes));
    if (finish != nullptr && finish->clamps) y = Clamp(y, Splat(finish->low), Splat(finish->high));
    StoreUpTo(y, gemv.out + column, lanes);
  }
  if (finish != nullptr) finish->Revisit(gemv.out + panel.first_column, 1, 0, panel.columns);
}

template <bool kPrefetches>
void Run(const Gemv& gemv, const Panel& panel) {
  // Only paired panels are wider, and no caller has those.
  if constexpr (kVectorRegisters == 32) {
    if (panel.vectors == 4) return Multiply<4, kPrefetches>(gemv, panel);
    if (panel.vectors == 3) return Multiply<3, kPrefetches>(gemv, panel);
  }
  if (panel.vectors == 2) return Multiply<2, kPrefetches>(gemv, panel);
  Multiply<1, kPrefetches>(gemv, panel);
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

GemvKernel GemvKernelFor(Isa isa, bool prefetches) {
  return prefetches ? RELITE_FOR_ISA(isa, Run<true>) : RELITE_FOR_ISA(isa, Run<false>);
}

}  // namespace relite::cpu
#endif
