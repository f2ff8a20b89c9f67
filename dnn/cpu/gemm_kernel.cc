#include "dnn/cpu/gemm_kernel.h"

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/gemm_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

// A tile holds rows * vectors sums, one row of the panel and one broadcast in registers: up to
// 24 + 4 + 1 of AVX-512's 32, and 12 + 2 + 1 of the others' 16. Eight rows use up the integer
// registers.
constexpr bool kHas32Registers = kVectorRegisters == 32;
constexpr int kWidestPanel = kHas32Registers ? 4 : 2;
constexpr int TallestTile(int vectors) {
  return std::min(GemmKernels::kMostRows, (kHas32Registers ? 24 : 12) / vectors);
}

template <int kRows, int kVectors>
void RunTiles(Tiles& tiles) {
  const int64_t last_lanes = tiles.columns - (kVectors - 1) * kLanes;
  const auto lanes_of = [=](int v) { return v + 1 < kVectors ? kLanes : last_lanes; };
  Vec sums[kRows][kVectors];
  // Every loop over the sums must unroll, or they would live in memory.
  const auto each_sum = [&](const auto& body) HWY_ATTR __attribute__((always_inline)) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        [[clang::always_inline]] body(sums[r][v], r, v);
      }
    }
  };

  for (int64_t tile = 0; tile < tiles.count; ++tile) {
    each_sum([&](Vec& sum, int r, int v) HWY_ATTR {
      sum = r > 0                   ? sums[0][v]
            : tiles.bias != nullptr ? LoadUpTo(tiles.bias + v * kLanes, lanes_of(v))
                                    : Splat(0);
    });
    if (tiles.residual != nullptr) {
      each_sum([&](Vec&, int r, int v) HWY_ATTR {
        __builtin_prefetch(tiles.residual + r * tiles.residual_stride + v * kLanes);
      });
    }

    const float* rows[kRows];
    std::copy_n(tiles.rows, kRows, rows);
    const float* panel = tiles.panel;
    const char* prefetch = tiles.prefetch;
    const int64_t prefetch_step = tiles.prefetch_step;
    for (const Segment& segment : tiles.segments) {
      const int64_t end = segment.offset + segment.length;
      int64_t k = segment.offset;
#pragma nounroll
      do {
        Vec weights[kVectors];
        Vec value;
        each_sum([&](Vec& sum, int r, int v) HWY_ATTR {
          if (r == 0) weights[v] = hn::Load(kTag, panel + v * kLanes);
          if (v == 0) value = Splat(rows[r][k]);
          sum = hn::MulAdd(value, weights[v], sum);
        });
        __builtin_prefetch(prefetch, 0, 2);
        prefetch += prefetch_step;
        panel += kVectors * kLanes;
      } while (++k != end);
    }
    tiles.prefetch = prefetch;
    tiles.rows += kRows;

    if (const float* residual = tiles.residual) {
      const int64_t stride = tiles.residual_stride;
      each_sum([&](Vec& sum, int r, int v) HWY_ATTR {
        sum = hn::Add(sum, LoadUpTo(residual + r * stride + v * kLanes, lanes_of(v)));
      });
      tiles.residual += kRows * stride;
    }
    const Finish& finish = *tiles.finish;
    if (finish.clamps) {
      each_sum([low = Splat(finish.low), high = Splat(finish.high)](Vec& sum, int, int)
                   HWY_ATTR { sum = Clamp(sum, low, high); });
    }
    float* const out = tiles.out;
    const int64_t stride = tiles.out_stride;
    each_sum([&](Vec& sum, int r, int v)
                 HWY_ATTR { StoreUpTo(sum, out + r * stride + v * kLanes, lanes_of(v)); });
    finish.Revisit(out, kRows, stride, tiles.columns);
    tiles.out += kRows * stride;
  }
}

template <int kVectors, int... kHeights>
constexpr void AddKernels(GemmKernels& all, std::integer_sequence<int, kHeights...>) {
  all.tallest_tile[kVectors - 1] = sizeof...(kHeights);
  all.kernels[kVectors - 1] = {RunTiles<kHeights + 1, kVectors>...};
}

constexpr GemmKernels kKernels = []<int... kWidths>(std::integer_sequence<int, kWidths...>) {
  GemmKernels all = {.lanes = kLanes, .widest_panel = kWidestPanel};
  (AddKernels<kWidths + 1>(all, std::make_integer_sequence<int, TallestTile(kWidths + 1)>()), ...);
  return all;
}(std::make_integer_sequence<int, kWidestPanel>());

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

const GemmKernels& GemmKernels::For(Isa isa) { return RELITE_FOR_ISA(isa, kKernels); }

}  // namespace relite::cpu
#endif
