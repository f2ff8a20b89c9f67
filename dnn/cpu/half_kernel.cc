#include "dnn/cpu/half_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/half_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::Rebind<hwy::float16_t, Tag> kHalves;
constexpr hn::Rebind<uint16_t, Tag> kHalfBits;
constexpr int kTileVectors = kVectorRegisters / 8;

// With its last bit set a value is no tie, and one that was lies just beyond it. An infinity would
// become NaN.
HWY_INLINE auto Narrow(Vec x) {
  const Vec nudged = hn::Or(x, hn::BitCast(kTag, hn::Set(hn::RebindToUnsigned<Tag>(), 1)));
  return hn::DemoteTo(kHalves, hn::IfThenElse(hn::IsNaN(nudged), x, nudged));
}

HWY_INLINE Vec Widened(hn::Vec<decltype(kHalves)> halves) {
  const Vec x = hn::PromoteTo(kTag, halves);
  if constexpr (HWY_TARGET != HWY_SSE2) return x;
  // Highway's emulation takes infinity and NaN for large numbers.
  return hn::Or(x, hn::IfThenElseZero(hn::Ge(hn::Abs(x), Splat(65536)), hn::Inf(kTag)));
}

HWY_INLINE Vec Rounded(Vec x) { return Widened(Narrow(x)); }

HWY_INLINE Vec LoadHalves(const _Float16* from, int64_t count) {
  const auto* bits = reinterpret_cast<const uint16_t*>(from);
  return Widened(hn::BitCast(
      kHalves, count >= kLanes ? hn::LoadU(kHalfBits, bits) : hn::LoadN(kHalfBits, bits, count)));
}

HWY_INLINE void StoreHalves(Vec x, _Float16* to, int64_t count) {
  const auto bits = hn::BitCast(kHalfBits, Narrow(x));
  if (count >= kLanes) return hn::StoreU(bits, kHalfBits, reinterpret_cast<uint16_t*>(to));
  hn::StoreN(bits, kHalfBits, reinterpret_cast<uint16_t*>(to), count);
}

void Widen(const _Float16* from, int64_t count, float* to) {
  ForEachVector(count, [&](int64_t i, int64_t lanes)
                           HWY_ATTR { StoreUpTo(LoadHalves(from + i, lanes), to + i, lanes); });
}

void Round(const float* from, int64_t count, _Float16* to) {
  ForEachVector(count, [&](int64_t i, int64_t lanes)
                           HWY_ATTR { StoreHalves(LoadUpTo(from + i, lanes), to + i, lanes); });
}

using TileSums = std::array<std::array<float, kTileVectors * kLanes>, HalfTile::kRows>;

// A product of two float16 values is exact in float32, so a fused addition changes no bit.
template <int kVectors, bool kRounds, bool kAdvances>
void Accumulate(const HalfTile& tile, int64_t first_column, TileSums& result) {
  Vec sums[HalfTile::kRows][kVectors];
  for (auto& row : sums) {
    for (Vec& sum : row) sum = hn::Zero(kTag);
  }
  const std::array rows = tile.rows;
  const float* weights = tile.weights + first_column;
  for (const int64_t term : tile.terms) {
#pragma unroll
    for (int r = 0; r < HalfTile::kRows; ++r) {
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        const Vec x =
            kAdvances ? LoadAll(rows[r] + term + first_column + v * kLanes) : Splat(rows[r][term]);
        const Vec sum = hn::MulAdd(x, LoadAll(weights + v * kLanes), sums[r][v]);
        sums[r][v] = kRounds ? Rounded(sum) : sum;
      }
    }
    weights += kTileVectors * kLanes;
  }
#pragma unroll
  for (int r = 0; r < HalfTile::kRows; ++r) {
#pragma unroll
    for (int v = 0; v < kVectors; ++v) StoreAll(sums[r][v], &result[r][first_column + v * kLanes]);
  }
}

template <int kVectors, bool kRounds, bool kAdvances>
void AccumulateFrom(int64_t column, const HalfTile& tile, TileSums& sums) {
  for (; column + (kVectors - 1) * kLanes < tile.columns; column += kVectors * kLanes)
    Accumulate<kVectors, kRounds, kAdvances>(tile, column, sums);
  if constexpr (kVectors > 1) AccumulateFrom<kVectors / 2, kRounds, kAdvances>(column, tile, sums);
}

void SumProducts(const HalfTile& tile) {
  TileSums sums;
  if (tile.columns_advance) {
    (tile.rounds_sums ? AccumulateFrom<1, true, true> : AccumulateFrom<1, false, true>)(0, tile,
                                                                                        sums);
  } else if (tile.rounds_sums) {
    AccumulateFrom<kTileVectors / 2, true, false>(0, tile, sums);  // Rounding needs registers too.
  } else {
    AccumulateFrom<kTileVectors, false, false>(0, tile, sums);
  }
  for (int64_t r = 0; r < tile.row_count; ++r) {
    for (int64_t i = 0; i < tile.columns; i += kLanes) {
      const Vec sum = LoadAll(&sums[r][i]);
      StoreHalves(tile.divisors != nullptr ? hn::Div(sum, Splat(tile.divisors[r])) : sum,
                  tile.out + r * tile.out_stride + i, tile.columns - i);
    }
  }
}

Vec SumByHalving(const HalfLines& job, const _Float16* x, int64_t count, int64_t lanes) {
  if (count == 1) return LoadHalves(x, lanes);
  const int64_t half = count / 2;
  const Vec sum = hn::Add(SumByHalving(job, x, half, lanes),
                          SumByHalving(job, x + half * job.stride, count - half, lanes));
  return job.rounds_sums ? Rounded(sum) : sum;
}

void SumLines(const HalfLines& job) {
  for (int64_t i = 0; i < job.columns; i += kLanes) {
    const Vec sum = SumByHalving(job, job.x + i, job.count, job.columns - i);
    StoreHalves(hn::Div(sum, Splat(job.divisor)), job.out + i, job.columns - i);
  }
}

void Blend(const HalfBlend& job) {
  for (int64_t c = 0; c < job.channels; c += kLanes) {
    Vec sum = hn::Zero(kTag);
    for (int i = 0; i < 4; ++i) {
      const Vec x =
          hn::Mul(LoadHalves(job.pixels[i] + c, job.channels - c), Splat(job.row_weights[i / 2]));
      sum = hn::Add(sum, hn::Mul(x, Splat(job.column_weights[i % 2])));
    }
    StoreHalves(sum, job.out + c, job.channels - c);
  }
}

HalfKernels Kernels() {
  return {kTileVectors * kLanes, Widen, Round, SumProducts, SumLines, Blend};
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

HalfKernels HalfKernels::For(Isa isa) { return RELITE_FOR_ISA(isa, Kernels)(); }

}  // namespace relite::cpu
#endif
