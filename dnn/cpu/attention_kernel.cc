#include "dnn/cpu/attention_kernel.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/attention_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/math-inl.h"
#include "dnn/cpu/unrolled-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

constexpr float kLowest = -std::numeric_limits<float>::infinity();

void Pack(const Rows& matrix, int64_t width, float* panel) {
  const Rows m = matrix;
  for (int64_t row = 0; row < m.count; ++row, panel += width) {
    const float* from = m.data + row * m.stride;
    ForEachVector(m.length, [&](int64_t i, int64_t count)
                                HWY_ATTR { StoreAll(LoadUpTo(from + i, count), panel + i); });
  }
}

// Block b of the result is the four floats at rows[4 * b] + offset.
template <typename Part>
HWY_INLINE hn::Vec<Part> LoadQuads(Part part, const float* const* rows, int64_t offset) {
  if constexpr (hn::MaxLanes(Part()) == 4) {
    return hn::LoadU(part, rows[0] + offset);
  } else {
    const hn::Half<Part> half;
    return hn::Combine(part, LoadQuads(half, rows + hn::MaxLanes(half), offset),
                       LoadQuads(half, rows, offset));
  }
}

// The loads do the part of the transposition that crosses blocks, where shuffles are slow.
void PackTransposed(const Rows& matrix, int64_t width, float* panel) {
  const Rows m = matrix;
  for (int64_t first = 0; first < m.count; first += kLanes) {
    const float* rows[kLanes];
    for (int64_t lane = 0; lane < kLanes; ++lane)
      rows[lane] = m.data + std::min(first + lane, m.count - 1) * m.stride;
    float* to = panel + first;
    int64_t k = 0;
    for (; k + 4 <= m.length; k += 4, to += 4 * width) {
      const Vec a = LoadQuads(kTag, rows, k), b = LoadQuads(kTag, rows + 1, k);
      const Vec c = LoadQuads(kTag, rows + 2, k), d = LoadQuads(kTag, rows + 3, k);
      const Vec ac_low = hn::InterleaveLower(kTag, a, c), ac_high = hn::InterleaveUpper(kTag, a, c);
      const Vec bd_low = hn::InterleaveLower(kTag, b, d), bd_high = hn::InterleaveUpper(kTag, b, d);
      StoreAll(hn::InterleaveLower(kTag, ac_low, bd_low), to);
      StoreAll(hn::InterleaveUpper(kTag, ac_low, bd_low), to + width);
      StoreAll(hn::InterleaveLower(kTag, ac_high, bd_high), to + 2 * width);
      StoreAll(hn::InterleaveUpper(kTag, ac_high, bd_high), to + 3 * width);
    }
    for (; k < m.length; ++k, to += width) {
      for (int64_t lane = 0; lane < kLanes; ++lane) to[lane] = rows[lane][k];
    }
  }
}

void Hide(const ScoreBlock& block, const ScoreMask& mask) {
  const hn::Rebind<uint8_t, Tag> bytes;
  const hn::RebindToSigned<Tag> ints;
  const ScoreBlock b = block;
  const ScoreMask m = mask;
  for (int64_t r = 0; r < b.rows; ++r) {
    float* row = b.scores + r * b.stride;
    const uint8_t* flags = m.flags + r * m.stride;
    ForEachVector(b.keys, [&](int64_t i, int64_t count) HWY_ATTR {
      const auto marks = m.is_per_key ? hn::LoadN(bytes, flags + i, count) : hn::Set(bytes, *flags);
      const auto unmarked =
          hn::RebindMask(kTag, hn::Eq(hn::PromoteTo(ints, marks), hn::Zero(ints)));
      const Vec kept = hn::Mul(LoadAll(row + i), Splat(b.scale));
      const Vec fill = Splat(m.fill);
      StoreAll(m.marks_hidden ? hn::IfThenElse(unmarked, kept, fill)
                              : hn::IfThenElse(unmarked, fill, kept),
               row + i);
    });
  }
}

// Rows go through the softmax in groups, which hides the latency of each one's maximum and sum.
constexpr int kGroup = 4;
using Group = float* [kGroup];

// Scales and shifts the rows, sets their padding to -infinity, and finds each one's largest. NaN
// need not win: it spoils the sum. Here and below, loads come first, since a row may be repeated.
template <typename BiasAt>
HWY_INLINE void Bias(const Group& rows, int64_t keys, Vec scale, const BiasAt& bias_at,
                     Vec* largest) {
  Unrolled<kGroup>([&](int r) HWY_ATTR { largest[r] = Splat(kLowest); });
  ForEachVector(keys, [&](int64_t i, int64_t count) HWY_ATTR {
    Vec x[kGroup];
    Unrolled<kGroup>([&](int r) HWY_ATTR {
      x[r] = hn::MulAdd(LoadAll(rows[r] + i), scale, bias_at(r, i, count));
      if (count < kLanes) x[r] = hn::IfThenElse(hn::FirstN(kTag, count), x[r], Splat(kLowest));
      largest[r] = hn::Max(x[r], largest[r]);
    });
    Unrolled<kGroup>([&](int r) HWY_ATTR { StoreAll(x[r], rows[r] + i); });
  });
  Unrolled<kGroup>([&](int r) HWY_ATTR { largest[r] = hn::MaxOfLanes(kTag, largest[r]); });
}

HWY_INLINE void Powers(const Group& rows, int64_t keys, const Vec* largest, float* sums) {
  constexpr int64_t kPart = 256 * kLanes;  // Two levels of sums keep a long one accurate.
  std::fill_n(sums, kGroup, 0.0f);
  for (int64_t first = 0; first < keys; first += kPart) {
    Vec parts[kGroup];
    Unrolled<kGroup>([&](int r) HWY_ATTR { parts[r] = Splat(0); });
    for (int64_t i = first; i < std::min(first + kPart, keys); i += kLanes) {
      Vec x[kGroup];
      Unrolled<kGroup>([&](int r) HWY_ATTR {
        const Vec shifted = hn::Sub(LoadAll(rows[r] + i), largest[r]);
        x[r] = hn::Mul(shifted, Splat(std::numbers::log2e_v<float>));
      });
      Unrolled<kGroup>([&](int r) HWY_ATTR {
        const Vec power = Exp2(x[r]);
        parts[r] = hn::Add(parts[r], power);
        StoreAll(power, rows[r] + i);
      });
    }
    Unrolled<kGroup>([&](int r) HWY_ATTR { sums[r] += hn::ReduceSum(kTag, parts[r]); });
  }
}

void Exponentiate(const ScoreBlock& block, float* sums) {
  static constexpr float kNoBias = 0;
  const ScoreBlock b = block;
  for (int64_t first = 0; first < b.rows; first += kGroup) {
    Group rows;
    const float* bias[kGroup];
    Unrolled<kGroup>([&](int r) {
      const int64_t row = std::min(first + r, b.rows - 1);
      rows[r] = b.scores + row * b.stride;
      bias[r] = b.bias != nullptr ? b.bias + row * b.bias_stride : &kNoBias;
    });
    const auto per_key = [&](int r, int64_t i, int64_t count)
                             HWY_ATTR { return LoadUpTo(bias[r] + i, count); };
    Vec largest[kGroup];
    if (b.bias != nullptr && b.bias_is_per_key) {
      Bias(rows, b.keys, Splat(b.scale), per_key, largest);
    } else {
      Vec shifts[kGroup];
      Unrolled<kGroup>([&](int r) HWY_ATTR { shifts[r] = Splat(*bias[r]); });
      const auto per_row = [&](int r, int64_t, int64_t) HWY_ATTR { return shifts[r]; };
      Bias(rows, b.keys, Splat(b.scale), per_row, largest);
    }
    float totals[kGroup];
    Powers(rows, b.keys, largest, totals);
    for (int r = 0; r < kGroup; ++r) sums[std::min(first + r, b.rows - 1)] = totals[r];
  }
}

void Divide(const Rows& matrix, const float* divisors, float* to, int64_t to_stride) {
  const Rows m = matrix;
  for (int64_t row = 0; row < m.count; ++row, to += to_stride) {
    const float* from = m.data + row * m.stride;
    const Vec factor = Splat(1 / divisors[row]);
    ForEachVector(m.length, [&](int64_t i, int64_t count) HWY_ATTR {
      StoreUpTo(hn::Mul(LoadUpTo(from + i, count), factor), to + i, count);
    });
  }
}

void DotRows(const Rows& matrix, const float* vector, float* out) {
  const Rows m = matrix;
  for (int64_t row = 0; row < m.count; ++row) {
    const float* from = m.data + row * m.stride;
    Vec sum = Splat(0);
    ForEachVector(m.length, [&](int64_t i, int64_t count) HWY_ATTR {
      sum = hn::MulAdd(LoadUpTo(from + i, count), LoadUpTo(vector + i, count), sum);
    });
    out[row] = hn::ReduceSum(kTag, sum);
  }
}

// `out` is padded to whole vectors.
void WeighRows(const Rows& matrix, const float* vector, float* out) {
  constexpr int64_t kPart = 32;  // These rows stay in L1 from one vector of columns to the next.
  const Rows m = matrix;
  for (int64_t first = 0; first < m.count; first += kPart) {
    ForEachVector(m.length, [&](int64_t i, int64_t count) HWY_ATTR {
      Vec sum = Splat(0);
      for (int64_t row = first; row < std::min(first + kPart, m.count); ++row)
        sum = hn::MulAdd(Splat(vector[row]), LoadUpTo(m.data + row * m.stride + i, count), sum);
      StoreAll(first > 0 ? hn::Add(sum, LoadAll(out + i)) : sum, out + i);
    });
  }
}

constexpr AttentionKernels kKernels = {Pack,   PackTransposed, Hide,     Exponentiate,
                                       Divide, DotRows,        WeighRows};

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

const AttentionKernels& AttentionKernels::For(Isa isa) { return RELITE_FOR_ISA(isa, kKernels); }

}  // namespace relite::cpu
#endif
