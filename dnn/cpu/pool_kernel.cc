#include "dnn/cpu/pool_kernel.h"

#include <limits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/pool_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"
#include "dnn/cpu/unrolled-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

struct Taps {
  int64_t rows, row_step, columns, column_step;
};

// kVectors independent results hide the latency of the chain through the window. The last one has
// `last_lanes`.
template <bool kMax, int kVectors>
HWY_INLINE void PoolVectors(const Taps& taps, const float* corner, Vec scale, int64_t last_lanes,
                            float* out) {
  const auto lanes_of = [=](int v) { return v + 1 < kVectors ? kLanes : last_lanes; };
  Vec totals[kVectors];
  for (Vec& total : totals) total = Splat(kMax ? -std::numeric_limits<float>::infinity() : 0.0f);
  const auto add = [&](const float* pixel) HWY_ATTR {
    Unrolled<kVectors>([&](int v) HWY_ATTR {
      const Vec value = LoadUpTo(pixel + v * kLanes, lanes_of(v));
      // In this order, the test for NaN is not part of the chain.
      totals[v] = kMax ? Larger(value, totals[v]) : hn::Add(totals[v], value);
    });
  };
  if (taps.rows == 3 && taps.columns == 3) {
    Unrolled<9>([&](int i) HWY_ATTR {
      [[clang::always_inline]] add(corner + i / 3 * taps.row_step + i % 3 * taps.column_step);
    });
  } else {
    for (int64_t y = 0; y < taps.rows; ++y) {
#pragma nounroll
      for (int64_t x = 0; x < taps.columns; ++x) {
        [[clang::always_inline]] add(corner + y * taps.row_step + x * taps.column_step);
      }
    }
  }
  Unrolled<kVectors>([&](int v) HWY_ATTR {
    StoreUpTo(kMax ? totals[v] : hn::Mul(totals[v], scale), out + v * kLanes, lanes_of(v));
  });
}

template <bool kMax>
HWY_INLINE void PoolPixel(const Taps& taps, const float* corner, Vec scale, int64_t channels,
                          float* out) {
  int64_t c = 0;
  for (; c + 4 * kLanes <= channels; c += 4 * kLanes)
    PoolVectors<kMax, 4>(taps, corner + c, scale, kLanes, out + c);
  for (; c + kLanes < channels; c += 2 * kLanes)
    PoolVectors<kMax, 2>(taps, corner + c, scale, channels - c - kLanes, out + c);
  if (c < channels) PoolVectors<kMax, 1>(taps, corner + c, scale, channels - c, out + c);
}

template <bool kMax>
void PoolStack(const LineStack& given, const float* first, float* out) {
  LineStack stack = given;
  if (stack.pixel_stride == stack.channels) stack.channels *= std::exchange(stack.pixels, 1);
  const Taps taps = {stack.slices, stack.slice_step, stack.rows, stack.row_step};
  for (int64_t x = 0; x < stack.pixels; ++x) {
    PoolPixel<kMax>(taps, first + x * stack.pixel_stride, Splat(1), stack.channels,
                    out + x * stack.channels);
  }
}

template <bool kMax>
void PoolLine(const ImageGeometry& geometry, const PoolTaps& rows, const PoolTaps* columns,
              const float* image, float* out) {
  const ImageGeometry g = geometry;
  const int64_t line = g.x.input * g.in_stride;
  for (int64_t x = 0; x < g.x.output; ++x, out += g.out_stride) {
    const Taps taps = {rows.count, g.y.dilation * line, columns[x].count,
                       g.x.dilation * g.in_stride};
    const float* corner = image + rows.first_pixel * line + columns[x].first_pixel * g.in_stride;
    PoolPixel<kMax>(taps, corner, Splat(rows.scale * columns[x].scale), g.in_channels, out);
  }
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

PoolKernel PoolKernelFor(Isa isa, PoolMode mode) {
  return mode == PoolMode::kMax ? RELITE_FOR_ISA(isa, PoolLine<true>)
                                : RELITE_FOR_ISA(isa, PoolLine<false>);
}

StackKernel StackKernelFor(Isa isa, PoolMode mode) {
  return mode == PoolMode::kMax ? RELITE_FOR_ISA(isa, PoolStack<true>)
                                : RELITE_FOR_ISA(isa, PoolStack<false>);
}

}  // namespace relite::cpu
#endif
