#include "dnn/cpu/normalize_kernel.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/normalize_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/elementary-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

template <int kVectors>
HWY_INLINE void MomentsOf(const float* x, int64_t rows, int64_t columns, int64_t lanes,
                          float* moments) {
  Vec centers[kVectors], sums[kVectors], squares[kVectors];
  const auto each = [](const auto& body) HWY_ATTR __attribute__((always_inline)) {
#pragma unroll
    for (int v = 0; v < kVectors; ++v) body(v);
  };
  const auto load = [&](int64_t row, int v)
                        HWY_ATTR { return LoadUpTo(x + row * columns + v * kLanes, lanes); };
  each([&](int v) HWY_ATTR { centers[v] = sums[v] = squares[v] = Splat(0); });
  for (int64_t row = 0; row < rows; ++row)
    each([&](int v) HWY_ATTR { centers[v] = hn::Add(centers[v], load(row, v)); });
  each([&](int v) HWY_ATTR { centers[v] = hn::Mul(centers[v], Splat(1.0f / rows)); });
  for (int64_t row = 0; row < rows; ++row) {
    each([&](int v) HWY_ATTR {
      const Vec distance = hn::Sub(load(row, v), centers[v]);
      sums[v] = hn::Add(sums[v], distance);
      squares[v] = hn::MulAdd(distance, distance, squares[v]);
    });
  }
  each([&](int v) HWY_ATTR {
    StoreUpTo(centers[v], moments + v * kLanes, lanes);
    StoreUpTo(sums[v], moments + columns + v * kLanes, lanes);
    StoreUpTo(squares[v], moments + 2 * columns + v * kLanes, lanes);
  });
}

void Moments(const float* x, int64_t rows, int64_t columns, float* moments) {
  int64_t c = 0;
  for (; c + 4 * kLanes <= columns; c += 4 * kLanes)
    MomentsOf<4>(x + c, rows, columns, kLanes, moments + c);
  ForEachVector(columns - c, [&](int64_t i, int64_t count) HWY_ATTR {
    MomentsOf<1>(x + c + i, rows, columns, count, moments + c + i);
  });
}

void Apply(const float* x, int64_t rows, int64_t columns, const float* terms, float* y) {
  for (int64_t row = 0; row < rows; ++row, x += columns, y += columns) {
    ForEachVector(columns, [&](int64_t i, int64_t count) HWY_ATTR {
      const Vec distance = hn::Sub(LoadUpTo(x + i, count), LoadUpTo(terms + i, count));
      StoreUpTo(hn::MulAdd(distance, LoadUpTo(terms + columns + i, count),
                           LoadUpTo(terms + 2 * columns + i, count)),
                y + i, count);
    });
  }
}

// All squares are stored before the first is read, since a load across two recent stores stalls.
void LocalResponse(const LocalResponseNorm& given, const float* x, int64_t pixels, int64_t channels,
                   float* squares, float* y) {
  const LocalResponseNorm op = given;
  const int64_t stride = channels + op.size;
  std::fill_n(squares, pixels * stride + op.size, 0.0f);
  for (int64_t p = 0; p < pixels; ++p) {
    ForEachVector(channels, [&](int64_t c, int64_t count) HWY_ATTR {
      const Vec value = LoadUpTo(x + p * channels + c, count);
      StoreUpTo(hn::Mul(value, value), squares + p * stride + (op.size - 1) / 2 + c, count);
    });
  }
  const Vec alpha = Splat(op.alpha / op.size);
  for (int64_t p = 0; p < pixels; ++p) {
    ForEachVector(channels, [&](int64_t c, int64_t count) HWY_ATTR {
      Vec sum = Splat(0);
      for (int64_t i = 0; i < op.size; ++i)
        sum = hn::Add(sum, LoadUpTo(squares + p * stride + c + i, count));
      const Vec base = hn::MulAdd(sum, alpha, Splat(op.bias));
      const Vec root = hn::Sqrt(base);
      const Vec divisor =
          op.beta == 0.75f ? hn::Mul(root, hn::Sqrt(root)) : Pow(base, Splat(op.beta));
      StoreUpTo(hn::Div(LoadUpTo(x + p * channels + c, count), divisor), y + p * channels + c,
                count);
    });
  }
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

NormalizeKernels NormalizeKernels::For(Isa isa) {
  return {RELITE_FOR_ISA(isa, Moments), RELITE_FOR_ISA(isa, Apply),
          RELITE_FOR_ISA(isa, LocalResponse)};
}

}  // namespace relite::cpu
#endif
