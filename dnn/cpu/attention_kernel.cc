#include "dnn/cpu/attention_kernel.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/attention_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/math-inl.h"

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

// Scales and shifts a row, sets its padding to -infinity, and returns the largest. NaN need not
// win: it spoils the sum.
template <typename BiasAt>
HWY_INLINE float Bias(float* row, int64_t keys, Vec scale, const BiasAt& bias_at) {
  Vec largest = Splat(kLowest);
  Vec other = largest;  // Two chains of maxima take turns.
  ForEachVector(keys, [&](int64_t i, int64_t count) HWY_ATTR {
    Vec x = hn::MulAdd(LoadAll(row + i), scale, bias_at(i, count));
    if (count < kLanes) x = hn::IfThenElse(hn::FirstN(kTag, count), x, Splat(kLowest));
    StoreAll(x, row + i);
    const Vec next = hn::Max(x, other);
    other = largest;
    largest = next;
  });
  return hn::ReduceMax(kTag, hn::Max(largest, other));
}

// Each pass covers all rows, so that one row's reduction overlaps the next row's work.
void Exponentiate(const ScoreBlock& block, float* sums) {
  const ScoreBlock b = block;
  float* const largest = sums;
  for (int64_t r = 0; r < b.rows; ++r) {
    float* row = b.scores + r * b.stride;
    if (b.bias != nullptr && b.bias_is_per_key) {
      const float* bias = b.bias + r * b.bias_stride;
      largest[r] = Bias(row, b.keys, Splat(b.scale), [=](int64_t i, int64_t count) HWY_ATTR {
        return LoadUpTo(bias + i, count);
      });
    } else {
      const Vec bias = Splat(b.bias != nullptr ? b.bias[r * b.bias_stride] : 0);
      largest[r] =
          Bias(row, b.keys, Splat(b.scale), [=](int64_t, int64_t) HWY_ATTR { return bias; });
    }
  }
  constexpr int64_t kPart = 256 * kLanes;  // Two levels of sums keep a long one accurate.
  for (int64_t r = 0; r < b.rows; ++r) {
    float* row = b.scores + r * b.stride;
    const Vec shift = Splat(largest[r]);
    Vec sum = Splat(0);
    for (int64_t first = 0; first < b.keys; first += kPart) {
      Vec part = Splat(0);
      for (int64_t i = first; i < std::min(first + kPart, b.keys); i += kLanes) {
        const Vec power =
            Exp2(hn::Mul(hn::Sub(LoadAll(row + i), shift), Splat(std::numbers::log2e_v<float>)));
        part = hn::Add(part, power);
        StoreAll(power, row + i);
      }
      sum = hn::Add(sum, part);
    }
    sums[r] = hn::ReduceSum(kTag, sum);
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

constexpr AttentionKernels kKernels = {Pack,   PackTransposed, Exponentiate,
                                       Divide, DotRows,        WeighRows};

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

const AttentionKernels& AttentionKernels::For(Isa isa) { return RELITE_FOR_ISA(isa, kKernels); }

}  // namespace relite::cpu
#endif
