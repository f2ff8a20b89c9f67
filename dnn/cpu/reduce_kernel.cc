#include "dnn/cpu/reduce_kernel.h"

#include <algorithm>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/reduce_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

using Mode = Reduce::Mode;

template <Mode kMode>
struct Fold {
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();
  static constexpr float kIdentity = kMode == Mode::kMax       ? -kInfinity
                                     : kMode == Mode::kMin     ? kInfinity
                                     : kMode == Mode::kProduct ? 1.0f
                                                               : 0.0f;

  static HWY_INLINE Vec Term(Vec x) { return kMode == Mode::kSumOfSquares ? hn::Mul(x, x) : x; }
  static HWY_INLINE Vec Join(Vec a, Vec b) {
    if (kMode == Mode::kMax) return Larger(a, b);
    if (kMode == Mode::kMin) return Smaller(a, b);
    return kMode == Mode::kProduct ? hn::Mul(a, b) : hn::Add(a, b);
  }

  // kCount vectors as a tree, which shortens both the chain of latencies and that of roundings.
  template <int kCount>
  static HWY_INLINE Vec Tree(const float* values, int64_t stride, int64_t lanes) {
    if constexpr (kCount == 1) {
      return Term(LoadUpTo(values, lanes));
    } else {
      return Join(Tree<kCount / 2>(values, stride, lanes),
                  Tree<kCount / 2>(values + kCount / 2 * stride, stride, lanes));
    }
  }

  static float Row(const float* values, int64_t count) {
    Vec total = Splat(kIdentity);
    int64_t i = 0;
    for (; i + 8 * kLanes <= count; i += 8 * kLanes)
      total = Join(total, Tree<8>(values + i, kLanes, kLanes));
    for (; i < count; i += kLanes) {
      total = Join(total, Term(hn::LoadNOr(Splat(kIdentity), kTag, values + i, count - i)));
    }
    for (int64_t half = kLanes / 2; half > 0; half /= 2)
      total = Join(total, hn::SlideDownLanes(kTag, total, half));
    return hn::GetLane(total);
  }

  template <int kRows>
  static HWY_INLINE void AddRows(const float* values, int64_t row_stride, int64_t columns,
                                 float* totals) {
    ForEachVector(columns, [&](int64_t i, int64_t count) HWY_ATTR {
      StoreUpTo(Join(LoadUpTo(totals + i, count), Tree<kRows>(values + i, row_stride, count)),
                totals + i, count);
    });
  }

  static void Columns(const float* values, int64_t rows, int64_t row_stride, int64_t columns,
                      float* totals) {
    int64_t row = 0;
    for (; row + 8 <= rows; row += 8)
      AddRows<8>(values + row * row_stride, row_stride, columns, totals);
    for (; row < rows; ++row) AddRows<1>(values + row * row_stride, row_stride, columns, totals);
  }

  static constexpr ReduceKernels kKernels = {kIdentity, Row, Columns};
};

ReduceKernels Choose(Mode mode) {
  switch (mode) {
    case Mode::kSumOfSquares:
      return Fold<Mode::kSumOfSquares>::kKernels;
    case Mode::kProduct:
      return Fold<Mode::kProduct>::kKernels;
    case Mode::kMax:
      return Fold<Mode::kMax>::kKernels;
    case Mode::kMin:
      return Fold<Mode::kMin>::kKernels;
    default:
      return Fold<Mode::kSum>::kKernels;
  }
}

// Finds the extreme first, and then where it is.
int32_t SearchRow(const ArgSearch& search, const float* values) {
  const float best =
      (search.smallest ? Fold<Mode::kMin>::Row : Fold<Mode::kMax>::Row)(values, search.length);
  int64_t found = 0;
  for (int64_t i = 0; i < search.length; i += kLanes) {
    const Vec x = LoadUpTo(values + i, search.length - i);
    const auto matches = hn::And(std::isnan(best) ? hn::IsNaN(x) : hn::Eq(x, Splat(best)),
                                 hn::FirstN(kTag, std::min(kLanes, search.length - i)));
    if (hn::AllFalse(kTag, matches)) continue;
    if (!search.last_wins) return static_cast<int32_t>(i + hn::FindKnownFirstTrue(kTag, matches));
    found = i + static_cast<int64_t>(hn::FindKnownLastTrue(kTag, matches));
  }
  return static_cast<int32_t>(found);
}

// `count` searches side by side, in the lanes.
HWY_INLINE void SearchColumns(const ArgSearch& search, const float* values, int64_t count,
                              int32_t* found) {
  const hn::RebindToSigned<Tag> ints;
  const Vec sign = Splat(search.smallest ? -0.0f : 0.0f);
  Vec best = Splat(-std::numeric_limits<float>::infinity());
  const int64_t start = search.last_wins ? search.length - 1 : 0;
  auto place = hn::Set(ints, static_cast<int32_t>(start));
  for (int64_t n = 0, i = start; n < search.length; ++n, i += search.last_wins ? -1 : 1) {
    const Vec x = hn::Xor(LoadUpTo(values + i * search.step, count), sign);
    const auto wins = hn::AndNot(hn::IsNaN(best), hn::Not(hn::Le(x, best)));
    best = hn::IfThenElse(wins, x, best);
    place =
        hn::IfThenElse(hn::RebindMask(ints, wins), hn::Set(ints, static_cast<int32_t>(i)), place);
  }
  hn::StoreN(place, ints, found, count);
}

void Search(const ArgSearch& given, const float* values, int64_t count, int32_t* found) {
  const ArgSearch search = given;
  const int64_t together = search.spacing == 1 && search.step != 1 ? kLanes : 1;
  for (int64_t i = 0; i < count; i += together) {
    const float* from = values + i * search.spacing;
    if (search.step == 1) {
      found[i] = SearchRow(search, from);
    } else {
      SearchColumns(search, from, std::min(together, count - i), found + i);
    }
  }
}

void AddRow(const float* values, int64_t count, bool exclusive, double* totals, float* out) {
  const hn::Repartition<double, Tag> doubles;
  const hn::Rebind<float, decltype(doubles)> floats;
  for (int64_t i = 0; i < count; i += kLanes / 2) {
    const auto before = hn::LoadU(doubles, totals + i);
    const auto after = hn::Add(
        before,
        hn::PromoteTo(doubles, hn::LoadN(floats, values + i, std::min(count - i, kLanes / 2))));
    hn::StoreU(after, doubles, totals + i);
    hn::StoreN(hn::DemoteTo(floats, exclusive ? before : after), floats, out + i,
               std::min(count - i, kLanes / 2));
  }
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

ReduceKernels ReduceKernels::For(Isa isa, Reduce::Mode mode) {
  return RELITE_FOR_ISA(isa, Choose)(mode);
}

AddRowKernel AddRowKernelFor(Isa isa) { return RELITE_FOR_ISA(isa, AddRow); }

ArgKernel ArgKernelFor(Isa isa) { return RELITE_FOR_ISA(isa, Search); }

}  // namespace relite::cpu
#endif
