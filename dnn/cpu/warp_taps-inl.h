// Locates a run of pixels, and expands it into an offset and two weights for each tap. The plain
// loops are there for the compiler to vectorize. Included once for each instruction set.
#if defined(RELITE_DNN_CPU_WARP_TAPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELITE_DNN_CPU_WARP_TAPS_INL_H_
#undef RELITE_DNN_CPU_WARP_TAPS_INL_H_
#else
#define RELITE_DNN_CPU_WARP_TAPS_INL_H_
#endif

#include "dnn/cpu/simd-inl.h"
#include "dnn/cpu/warp_kernel.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE::warp {

inline constexpr hn::RebindToSigned<Tag> kInts;
inline constexpr int kMostTaps = 64;
inline constexpr auto kOnes = [] {
  std::array<float, WarpScratch::kMostPixels> ones = {};
  ones.fill(1);
  return ones;
}();

template <Sampling::Source kSource>
HWY_NOINLINE void LocateRun(const Sampling& given, const WarpRun& run,
                            WarpScratch* HWY_RESTRICT s) {
  const Sampling sampling = given;
  const Matrix3 matrix = MatrixOf(sampling, run.given);
  const int32_t row = run.row, first = run.first, count = run.count;
  if (kSource >= Sampling::Source::kScale && run.has_same_columns) {
    const Spot y = Locate<kSource>(sampling, matrix, 0, 1, first, row);
    std::fill_n(s->wholes[1], count, y.whole);
    std::fill_n(s->fractions[1], count, y.fraction);
    return;
  }
  constexpr bool kMaps = kSource == Sampling::Source::kMap;
  const float* map = kMaps ? run.given + (int64_t{row} * sampling.output[0] + first) * 2 : nullptr;
#pragma clang loop interleave(disable)
  for (int64_t p = 0; p < count; ++p) {
    const int32_t column = first + static_cast<int32_t>(p);
    const Spot x = Locate<kSource>(sampling, matrix, kMaps ? map[2 * p] : 0, 0, column, row);
    const Spot y = Locate<kSource>(sampling, matrix, kMaps ? map[2 * p + 1] : 0, 1, column, row);
    s->wholes[0][p] = x.whole;
    s->wholes[1][p] = y.whole;
    s->fractions[0][p] = x.fraction;
    s->fractions[1][p] = y.fraction;
  }
}

// A pixel is the sum of value * first * second over its taps.
struct Taps {
  int64_t count, pitch, pixels;
  bool reads_border = false;
  std::array<const float*, kMostTaps> first, second;
};

// Returns whether a tap takes the border's value.
inline bool PlaceAlong(const WarpImages& images, int axis, int32_t shift, int64_t count,
                       const int32_t* wholes, int32_t* places) {
  const Sampling& sampling = images.sampling;
  const int32_t extent = sampling.input[axis], stride = images.in_strides[axis];
  const bool is_constant = sampling.border == Border::kConstant;
  auto any = hn::MaskFalse(kInts);
  for (int64_t p = 0; p < count; p += kLanes) {
    const auto at = hn::Add(hn::Load(kInts, wholes + p), hn::Set(kInts, shift));
    const auto inside = hn::Clamp(at, hn::Zero(kInts), hn::Set(kInts, extent - 1));
    const auto moved = hn::Ne(at, inside);
    const auto place = hn::Mul(inside, hn::Set(kInts, stride));
    hn::Store(is_constant ? hn::IfThenElse(moved, hn::Set(kInts, INT32_MIN), place) : place, kInts,
              places + p);
    any = hn::Or(any, moved);
  }
  if (sampling.border == Border::kReplicate || hn::AllFalse(kInts, any)) return false;
  for (int64_t p = 0; p < count && !is_constant; ++p) {
    const int32_t at = wholes[p] + shift;
    if (at < 0 || at >= extent)
      places[p] = static_cast<int32_t>(InsideBorder(sampling.border, at, extent)) * stride;
  }
  return is_constant;
}

inline void Weigh(const WarpImages& images, const Taps& taps, WarpScratch& s) {
  const Sampling& sampling = images.sampling;
  if (sampling.has_table()) {
    constexpr int kFractions = 1 << Sampling::kFractionBits;
    for (int64_t p = 0; p < taps.pixels; ++p) {
      const float entry = (s.fractions[1][p] * kFractions + s.fractions[0][p]) * kFractions;
      const float* weights = &images.table[static_cast<int64_t>(entry) * taps.count];
      for (int64_t t = 0; t < taps.count; ++t) s.table_weights[t * taps.pitch + p] = weights[t];
    }
    return;
  }
  for (const int axis : {0, 1}) {
    const float* fractions = s.fractions[axis];
    float* weights = s.weights[axis];
    if (sampling.mode == Interpolation::kLinear) {
      for (int64_t p = 0; p < taps.pixels; p += kLanes) {
        StoreAll(hn::Sub(Splat(1), LoadAll(fractions + p)), weights + p);
        StoreAll(LoadAll(fractions + p), weights + taps.pitch + p);
      }
    } else if (sampling.mode == Interpolation::kCubic) {
      for (int64_t p = 0; p < taps.pixels; ++p) {
        const std::array<float, 8> four = WeightsAt(sampling.mode, fractions[p]);
        for (int t = 0; t < 4; ++t) weights[t * taps.pitch + p] = four[t];
      }
    }
  }
}

// Lanes past the run repeat its last pixel, so that whole vectors can be read and picked.
inline Taps Expand(const WarpImages& images, int64_t count, WarpScratch& s) {
  const Sampling& sampling = images.sampling;
  const int side = sampling.taps();
  Taps taps;
  taps.count = int64_t{side} * side;
  taps.pitch = WarpScratch::Pitch(sampling);
  taps.pixels = count;
  for (const int axis : {0, 1}) {
    std::fill(s.wholes[axis] + count, s.wholes[axis] + RoundUp(count, kLanes),
              s.wholes[axis][count - 1]);
    for (int t = 0; t < side; ++t) {
      taps.reads_border |= PlaceAlong(images, axis, t - sampling.lead(), count, s.wholes[axis],
                                      s.places[axis] + t * taps.pitch);
    }
  }
  Weigh(images, taps, s);
  const bool has_table = sampling.has_table();
  for (int64_t t = 0, i = 0; i < side; ++i) {
    for (int j = 0; j < side; ++j, ++t) {
      const int64_t column = j * taps.pitch, row = i * taps.pitch, tap = t * taps.pitch;
      for (int64_t p = 0; p < count; p += kLanes) {
        const auto x = hn::Load(kInts, s.places[0] + column + p);
        const auto y = hn::Load(kInts, s.places[1] + row + p);
        hn::Store(hn::And(hn::Add(x, y), hn::Set(kInts, INT32_MAX)), kInts, s.offsets + tap + p);
        if (taps.reads_border) hn::Store(hn::Or(x, y), kInts, s.outside + tap + p);
      }
      taps.first[t] = has_table   ? s.table_weights + tap
                      : side == 1 ? kOnes.data()
                                  : s.weights[0] + column;
      taps.second[t] = has_table || side == 1 ? kOnes.data() : s.weights[1] + row;
      if (sampling.RowWeighsFirst(j)) std::swap(taps.first[t], taps.second[t]);
    }
  }
  return taps;
}

}  // namespace relite::cpu::HWY_NAMESPACE::warp
HWY_AFTER_NAMESPACE();

#endif
