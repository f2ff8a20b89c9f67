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

void Repeat(const ResizeRun& given, const float* plane, int64_t line_stride,
            std::span<const int32_t> lines, float* out, int64_t out_stride) {
  const ResizeRun run = given;
  const hn::RebindToSigned<Tag> ints;
  // A few lines share each shuffle, and are still written nearly in order.
  constexpr int64_t kBand = 8;
  for (int64_t band = 0; band < std::ssize(lines); band += kBand) {
    const int64_t end = std::min(band + kBand, std::ssize(lines));
    ForEachVector(run.pixels, [&](int64_t p, int64_t count) HWY_ATTR {
      const auto first = hn::Set(ints, run.positions[p]);
      const auto lanes = hn::IndicesFromVec(
          kTag, hn::Sub(hn::LoadNOr(first, ints, run.positions + p, count), first));
      const float* from = plane + run.positions[p];
      const int64_t rest = run.in_pixels - run.positions[p];
      for (int64_t i = band; i < end; ++i) {
        StoreUpTo(hn::TableLookupLanes(LoadUpTo(from + lines[i] * line_stride, rest), lanes),
                  out + i * out_stride + p, count);
      }
    });
  }
}

// Each pixel of three channels also writes a fourth, which the next one replaces.
template <int kChannels>
HWY_NOINLINE void SumAlong(const ByteLines& lines, const float* in, float* out) {
  const hn::FixedTag<float, kChannels == 1 ? 1 : 4> d;
  const int64_t taps = lines.taps[0], pixels = lines.out_pixels;
  const int32_t* positions = lines.positions[0].data();
  const float* weights = lines.weights[0].data();
  for (int64_t p = 0; p < pixels; ++p, positions += taps, weights += taps) {
    auto sum = hn::Zero(d);
#pragma clang loop unroll(disable)
    for (int64_t t = 0; t < taps; ++t) {
      const auto value = hn::LoadU(d, in + int64_t{positions[t]} * kChannels);
      sum = hn::Add(sum, hn::Mul(value, hn::Set(d, weights[t])));
    }
    hn::StoreU(sum, d, out + p * kChannels);
  }
}

template <LineSum::Kind kKind>
HWY_NOINLINE void BlendLinesAs(const ByteLines& lines, const uint8_t* image, int64_t first,
                               int64_t last, uint8_t* out, float* scratch) {
#pragma clang fp contract(off)
  using Sum = std::conditional_t<kKind == LineSum::Kind::kFloat, float, int32_t>;
  const int64_t in_length = lines.in_pixels * lines.channels;
  const int64_t length = lines.out_pixels * lines.channels;
  const LineSum rule = lines.sum;
  float* slots = scratch + lines.in_floats();
  Sum* sums = reinterpret_cast<Sum*>(slots + ByteLines::kKeptLines * lines.out_floats());
  std::array<int64_t, ByteLines::kKeptLines> kept;
  kept.fill(-1);
  for (int64_t row = first; row < last; ++row) {
    std::fill_n(sums, length, 0);
    for (int64_t entry = row * lines.taps[1]; entry < (row + 1) * lines.taps[1]; ++entry) {
      const int64_t from = lines.positions[1][entry], slot = from % ByteLines::kKeptLines;
      const float weight = lines.weights[1][entry];
      if (weight == 0) continue;
      float* line = slots + slot * lines.out_floats();
      if (std::exchange(kept[slot], from) != from) {
        for (int64_t i = 0; i < in_length; ++i) scratch[i] = image[from * in_length + i];
        (lines.channels == 1 ? SumAlong<1> : SumAlong<3>)(lines, scratch, line);
      }
      for (int64_t i = 0; i < length; ++i) {
        if constexpr (kKind == LineSum::Kind::kFloat) {
          sums[i] += line[i] * weight;
        } else {
          sums[i] += LineSum::Term<kKind>(line[i], weight);
        }
      }
    }
    for (int64_t i = 0; i < length; ++i) out[row * length + i] = rule.Finish(sums[i]);
  }
}

void BlendLines(const ByteLines& lines, const uint8_t* image, int64_t first, int64_t last,
                uint8_t* out, float* scratch) {
  using enum LineSum::Kind;
  (lines.sum.kind == kFloat ? BlendLinesAs<kFloat>
   : lines.sum.kind == kFixedPoint
       ? BlendLinesAs<kFixedPoint>
       : BlendLinesAs<kCoarseFixedPoint>)(lines, image, first, last, out, scratch);
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

ResizeKernels ResizeKernels::For(Isa isa) {
  return {RELITE_FOR_ISA(isa, Along), RELITE_FOR_ISA(isa, Across), RELITE_FOR_ISA(isa, Repeat),
          RELITE_FOR_ISA(isa, BlendLines)};
}

}  // namespace relite::cpu
#endif
