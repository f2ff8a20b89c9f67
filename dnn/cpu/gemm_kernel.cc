#include "dnn/cpu/gemm_kernel.h"

#include <algorithm>
#include <cstring>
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
  return std::min(GemmKernels::kMostRows, (kHas32Registers ? 25 : 12) / vectors);
}

// Stores to an output that is not in cache hold up the next tile. A shallow tile has no time to
// ask.
constexpr int64_t kLeastDepthToPrefetchOut = 64;

// An activation's pass has a long latency, which so many vectors share while they are in L1.
constexpr int64_t kVectorsToRevisit = 96;

template <int kStep>
HWY_INLINE Vec Broadcast(const float* values) {
  if constexpr (kStep == 1) return Splat(*values);
  double pair = 0;
  std::memcpy(&pair, values, sizeof(pair));
  return hn::BitCast(kTag, hn::Set(hn::Repartition<double, Tag>(), pair));
}

template <int kRows, int kVectors, int kStep>
void RunTiles(Tiles& tiles) {
  constexpr int kResults = (kVectors + kStep - 1) / kStep;  // The vectors of one row's results.
  const int64_t last_lanes = tiles.columns - (kResults - 1) * kLanes;
  const auto lanes_of = [=](int v) { return v + 1 < kResults ? kLanes : last_lanes; };
  const auto bias_of = [&](int v) HWY_ATTR {
    return tiles.bias != nullptr ? LoadUpTo(tiles.bias + v * kLanes, lanes_of(v)) : Splat(0);
  };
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

  const auto each_result = [&](const auto& body) HWY_ATTR __attribute__((always_inline)) {
    each_sum([&](Vec& sum, int r, int v) HWY_ATTR {
      if (v < kResults) {
        [[clang::always_inline]] body(sum, r, v);
      }
    });
  };

  int64_t unfinished_rows = 0;
  for (int64_t tile = 0; tile < tiles.count; ++tile) {
    each_sum([&](Vec& sum, int r, int v) HWY_ATTR {
      sum = kStep > 1 ? Splat(0) : r > 0 ? sums[0][v] : bias_of(v);
    });
    if (tiles.residual != nullptr) {
      each_result([&](Vec&, int r, int v) HWY_ATTR {
        __builtin_prefetch(tiles.residual + r * tiles.residual_stride + v * kLanes);
      });
    } else if (tiles.segments[0].length >= kLeastDepthToPrefetchOut) {
      each_result([&](Vec&, int r, int v) HWY_ATTR {
        __builtin_prefetch(tiles.out + r * tiles.out_stride + v * kLanes, 1);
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
          if (v == 0) value = Broadcast<kStep>(rows[r] + k);
          sum = hn::MulAdd(value, weights[v], sum);
        });
        __builtin_prefetch(prefetch, 0, 2);
        prefetch += prefetch_step;
        panel += kVectors * kLanes;
      } while ((k += kStep) != end);
    }
    tiles.prefetch = prefetch;
    tiles.rows += kRows;

    if constexpr (kStep == 2) {
      each_result([&](Vec& sum, int r, int v) HWY_ATTR {
        const int first = 2 * v;
        const Vec low = sums[r][first];
        const Vec high = sums[r][std::min(first + 1, kVectors - 1)];
        sum = hn::Add(hn::Add(hn::ConcatEven(kTag, high, low), hn::ConcatOdd(kTag, high, low)),
                      bias_of(v));
      });
    }

    if (const float* residual = tiles.residual) {
      const int64_t stride = tiles.residual_stride;
      each_result([&](Vec& sum, int r, int v) HWY_ATTR {
        sum = hn::Add(sum, LoadUpTo(residual + r * stride + v * kLanes, lanes_of(v)));
      });
      tiles.residual += kRows * stride;
    }
    const Finish& finish = *tiles.finish;
    if (finish.clamps) {
      each_result([low = Splat(finish.low), high = Splat(finish.high)](Vec& sum, int, int)
                      HWY_ATTR { sum = Clamp(sum, low, high); });
    }
    float* const out = tiles.out;
    const int64_t stride = tiles.out_stride;
    each_result([&](Vec& sum, int r, int v)
                    HWY_ATTR { StoreUpTo(sum, out + r * stride + v * kLanes, lanes_of(v)); });
    tiles.out += kRows * stride;
    if (finish.pass == nullptr) continue;
    unfinished_rows += kRows;
    if (unfinished_rows * kResults >= kVectorsToRevisit || tile + 1 == tiles.count) {
      finish.Revisit(tiles.out - unfinished_rows * stride, unfinished_rows, stride, tiles.columns);
      unfinished_rows = 0;
    }
  }
}

template <int kVectors, int kStep, int... kHeights>
constexpr void AddKernels(GemmKernels& all, std::integer_sequence<int, kHeights...>) {
  all.tallest_tile[kVectors - 1] = sizeof...(kHeights);
  all.kernels[kVectors - 1] = {RunTiles<kHeights + 1, kVectors, kStep>...};
}

template <int kStep, int... kWidths>
constexpr GemmKernels MakeKernels(std::integer_sequence<int, kWidths...>) {
  GemmKernels all = {
      .lanes = kLanes / kStep, .depth_step = kStep, .widest_panel = std::max({kWidths...}) + 1};
  (AddKernels<kWidths + 1, kStep>(all, std::make_integer_sequence<int, TallestTile(kWidths + 1)>()),
   ...);
  return all;
}

constexpr GemmKernels kKernels = MakeKernels<1>(std::make_integer_sequence<int, kWidestPanel>());

#if HWY_MAX_BYTES >= 64
// Four paired vectors would be no better than two plain ones.
constexpr GemmKernels kPairedKernels = MakeKernels<2>(std::integer_sequence<int, 0, 1, 2, 4>());
constexpr const GemmKernels* kPaired = &kPairedKernels;
#else
constexpr const GemmKernels* kPaired = nullptr;
#endif

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

const GemmKernels& GemmKernels::For(Isa isa) { return RELITE_FOR_ISA(isa, kKernels); }

const GemmKernels* GemmKernels::Paired(Isa isa) { return RELITE_FOR_ISA(isa, kPaired); }

}  // namespace relite::cpu
#endif
