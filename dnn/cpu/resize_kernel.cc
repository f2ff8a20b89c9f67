#include "dnn/cpu/resize_kernel.h"

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/resize_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

// out = the sum of line_of(t) * weight_of(t). A kTaps of 0 serves any number.
template <int kTaps>
HWY_INLINE void Blend(int64_t taps, const auto& line_of, const auto& weight_of, int64_t length,
                      float* out) {
  constexpr int kHeld = std::max(kTaps, 1);
  const float* lines[kHeld];
  Vec weights[kHeld];
#pragma unroll
  for (int t = 0; t < kHeld; ++t) {
    lines[t] = line_of(t);
    weights[t] = Splat(weight_of(t));
  }
  ForEachVector(length, [&](int64_t i, int64_t count) HWY_ATTR {
    Vec sum = LoadUpTo(lines[0] + i, count);
    if (kTaps != 1) sum = hn::Mul(sum, weights[0]);
#pragma unroll
    for (int t = 1; t < kHeld; ++t)
      sum = hn::MulAdd(LoadUpTo(lines[t] + i, count), weights[t], sum);
    for (int64_t t = 1; kTaps == 0 && t < taps; ++t)
      sum = hn::MulAdd(LoadUpTo(line_of(t) + i, count), Splat(weight_of(t)), sum);
    StoreUpTo(sum, out + i, count);
  });
}

template <int kTaps>
void AlongPixels(const ResizeRun& given, const float* line, float* out, int64_t out_stride) {
  const ResizeRun run = given;
  for (int64_t p = 0; p < run.pixels; ++p) {
    Blend<kTaps>(
        run.taps,
        [&](int64_t t) { return line + run.positions[t * run.tap_stride + p] * run.in_stride; },
        [&](int64_t t) { return run.weights[t * run.tap_stride + p]; }, run.channels,
        out + p * out_stride);
  }
}

// For one channel, with vectors across the pixels.
void AlongPlane(const ResizeRun& given, const float* line, float* out) {
  const ResizeRun run = given;
  constexpr int64_t kMostLoads = 4;
  const hn::RebindToSigned<Tag> ints;
  const hn::RebindToUnsigned<Tag> naturals;
  ForEachVector(run.pixels, [&](int64_t p, int64_t count) HWY_ATTR {
    const auto tap = [&](int64_t t) HWY_ATTR __attribute__((always_inline)) {
      const int32_t* positions = run.positions + t * run.tap_stride + p;
      const int32_t first = positions[0];
      const auto all = count >= kLanes ? hn::LoadU(ints, positions)
                                       : hn::LoadNOr(hn::Set(ints, first), ints, positions, count);
      const auto lanes = hn::BitCast(naturals, hn::Sub(all, hn::Set(ints, first)));
      // Unless the line shrinks a lot, a few loads hold them all, and shuffles beat a gather.
      const auto all_within = [&](int64_t vectors) HWY_ATTR {
        return hn::AllTrue(naturals, hn::Lt(lanes, hn::Set(naturals, vectors * kLanes)));
      };
      const auto within = hn::IndicesFromVec(kTag, hn::And(lanes, hn::Set(naturals, kLanes - 1)));
      const int64_t rest = run.in_pixels - first;
      Vec values = hn::TableLookupLanes(LoadUpTo(line + first, rest), within);
      if (all_within(1)) return values;
      if (!all_within(kMostLoads)) return hn::GatherIndex(kTag, line, all);
      for (int64_t i = kLanes; i < std::min(rest, kMostLoads * kLanes); i += kLanes) {
        values = hn::IfThenElse(hn::RebindMask(kTag, hn::Lt(lanes, hn::Set(naturals, i))), values,
                                hn::TableLookupLanes(LoadUpTo(line + first + i, rest - i), within));
      }
      return values;
    };
    Vec sum = tap(0);
    if (run.taps > 1) sum = hn::Mul(sum, LoadUpTo(run.weights + p, count));
    for (int64_t t = 1; t < run.taps; ++t)
      sum = hn::MulAdd(tap(t), LoadUpTo(run.weights + t * run.tap_stride + p, count), sum);
    StoreUpTo(sum, out + p, count);
  });
}

void Along(const ResizeRun& run, const float* line, float* out, int64_t out_stride) {
  if (run.channels == 1 && run.in_stride == 1 && out_stride == 1) return AlongPlane(run, line, out);
  (run.taps == 1   ? AlongPixels<1>
   : run.taps == 2 ? AlongPixels<2>
   : run.taps == 4 ? AlongPixels<4>
                   : AlongPixels<0>)(run, line, out, out_stride);
}

template <int kTaps>
void AcrossLines(const ResizeRun& run, const float* const* lines, const float* weights,
                 int64_t count, float* out, int64_t out_stride) {
  int64_t pixels = run.pixels;
  int64_t length = run.channels;
  if (out_stride == length) length *= std::exchange(pixels, 1);
  for (int64_t p = 0; p < pixels; ++p) {
    Blend<kTaps>(
        count, [&](int64_t t) { return lines[t] + p * length; },
        [&](int64_t t) { return weights[t]; }, length, out + p * out_stride);
  }
}

void Across(const ResizeRun& run, const float* const* lines, const float* weights, int64_t count,
            float* out, int64_t out_stride) {
  (count == 1 && weights[0] == 1 ? AcrossLines<1>
   : count == 2                  ? AcrossLines<2>
   : count == 4                  ? AcrossLines<4>
                                 : AcrossLines<0>)(run, lines, weights, count, out, out_stride);
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

ResizeKernels ResizeKernels::For(Isa isa) {
  return {RELITE_FOR_ISA(isa, Along), RELITE_FOR_ISA(isa, Across)};
}

}  // namespace relite::cpu
#endif
