#include "dnn/cpu/winograd_kernel.h"

#include <utility>

#include "dnn/cpu/winograd_points.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/winograd_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"
#include "dnn/cpu/unrolled-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

constexpr float kNear = kWinogradNear;  // Its square is 1/2.
constexpr float kFar = kWinogradFar;    // Its square is 2.

// Row p holds the coefficients of the product of (x - q) over all the other finite points q. The
// points are in the order 0, +near, -near, +far, -far, infinity.
HWY_INLINE std::array<Vec, 6> Spread(const std::array<Vec, 6>& d) {
  const Vec near_even = hn::NegMulAdd(Splat(2), d[2], d[4]);
  const Vec near_odd = hn::NegMulAdd(Splat(2), d[1], d[3]);
  const Vec far_even = hn::NegMulAdd(Splat(0.5f), d[2], d[4]);
  const Vec far_odd = hn::NegMulAdd(Splat(0.5f), d[1], d[3]);
  return {hn::NegMulAdd(Splat(2.5f), d[2], hn::Add(d[0], d[4])),
          hn::MulAdd(Splat(kNear), near_odd, near_even),
          hn::NegMulAdd(Splat(kNear), near_odd, near_even),
          hn::MulAdd(Splat(kFar), far_odd, far_even),
          hn::NegMulAdd(Splat(kFar), far_odd, far_even),
          hn::NegMulAdd(Splat(2.5f), d[3], hn::Add(d[1], d[5]))};
}

// The same for the points 0, 1, -1, infinity.
HWY_INLINE std::array<Vec, 4> Spread(const std::array<Vec, 4>& d) {
  return {hn::Sub(d[2], d[0]), hn::Add(d[2], d[1]), hn::Sub(d[2], d[1]), hn::Sub(d[3], d[1])};
}

// Output i is the sum of p^i * m[p] over the finite points. Infinity counts only for the last.
template <int kOutputs>
HWY_INLINE std::array<Vec, kOutputs> Collect(const std::array<Vec, 6>& m) {
  const Vec near_even = hn::Add(m[1], m[2]);
  const Vec near_odd = hn::Sub(m[1], m[2]);
  const Vec far_even = hn::Add(m[3], m[4]);
  const Vec far_odd = hn::Sub(m[3], m[4]);
  std::array<Vec, kOutputs> y;
  y[0] = hn::Add(hn::Add(m[0], near_even), far_even);
  y[1] = hn::MulAdd(Splat(kNear), near_odd, hn::Mul(Splat(kFar), far_odd));
  if constexpr (kOutputs > 2)
    y[2] = hn::MulAdd(Splat(0.5f), near_even, hn::Add(far_even, far_even));
  if constexpr (kOutputs > 3) {
    y[3] = hn::MulAdd(Splat(kNear / 2), near_odd, hn::MulAdd(Splat(kFar * 2), far_odd, m[5]));
  } else {
    y.back() = hn::Add(y.back(), m[5]);
  }
  return y;
}

template <int kOutputs>
HWY_INLINE std::array<Vec, kOutputs> Collect(const std::array<Vec, 4>& m) {
  return {hn::Add(hn::Add(m[0], m[1]), m[2]), hn::Add(hn::Sub(m[1], m[2]), m[3])};
}

// Applies a transform from kIn to kOut values down the columns of a square and then along its rows.
template <int kIn, int kOut, typename Load, typename Transform, typename Store>
HWY_INLINE void TransformSquare(const Load& load, const Transform& transform, const Store& store) {
  std::array<std::array<Vec, kIn>, kOut> half;
#pragma unroll
  for (int x = 0; x < kIn; ++x) {
    std::array<Vec, kIn> column;
#pragma unroll
    for (int y = 0; y < kIn; ++y) column[y] = load(y * kIn + x);
    const std::array<Vec, kOut> result = transform(column);
#pragma unroll
    for (int y = 0; y < kOut; ++y) half[y][x] = result[y];
  }
#pragma unroll
  for (int y = 0; y < kOut; ++y) {
    const std::array<Vec, kOut> result = transform(half[y]);
#pragma unroll
    for (int x = 0; x < kOut; ++x) {
      [[clang::always_inline]] store(y, x, result[x]);
    }
  }
}

template <int kTile>
void TransformInput(const WinogradInputTile& tile) {
  constexpr int kSide = kTile + 2;
  const int64_t stride = tile.point_stride;
  ForEachVector(tile.channels, [&](int64_t channel, int64_t count) HWY_ATTR {
    float* to = tile.points + channel;
    TransformSquare<kSide, kSide>(
        [&](int pixel) HWY_ATTR { return LoadUpTo(tile.pixels[pixel] + channel, count); },
        [](const auto& values) HWY_ATTR { return Spread(values); },
        [&](int, int, Vec value)
            HWY_ATTR { hn::Store(value, kTag, std::exchange(to, to + stride)); });
  });
}

void TransformInputLines(const std::array<const float*, kWinogradLinePoints>& given, int64_t floats,
                         float* points, int64_t point_stride) {
  const std::array lines = given;
  ForEachVector(floats, [&](int64_t i, int64_t count) HWY_ATTR {
    std::array<Vec, kWinogradLinePoints> column;
    Unrolled<kWinogradLinePoints>([&](int y)
                                      HWY_ATTR { column[y] = LoadUpTo(lines[y] + i, count); });
    column = Spread(column);
    Unrolled<kWinogradLinePoints>(
        [&](int y) HWY_ATTR { hn::Store(column[y], kTag, points + y * point_stride + i); });
  });
}

// For each vector of channels, calls collect(load, store). Those take an offset from the points,
// and a line, a column and a sum.
template <typename CollectTile>
HWY_INLINE void WriteTile(const WinogradOutputTile& tile, const CollectTile& collect) {
  const Vec low = Splat(tile.finish->low);
  const Vec high = Splat(tile.finish->high);
  ForEachVector(tile.channels, [&](int64_t channel, int64_t count) HWY_ATTR {
    const Vec bias = tile.bias != nullptr ? LoadUpTo(tile.bias + channel, count) : Splat(0);
    [[clang::always_inline]] collect(
        [&](int64_t offset) HWY_ATTR { return LoadUpTo(tile.points + offset + channel, count); },
        [&](int64_t y, int64_t x, Vec value) HWY_ATTR {
          if (y >= tile.height || x >= tile.width) return;
          const int64_t pixel = y * tile.line_pixels + x;
          value = hn::Add(value, bias);
          if (tile.residual != nullptr)
            value = hn::Add(
                value, LoadUpTo(tile.residual + pixel * tile.residual_stride + channel, count));
          StoreUpTo(Clamp(value, low, high), tile.out + pixel * tile.out_stride + channel, count);
        });
  });
  for (int64_t y = 0; y < tile.height; ++y) {
    tile.finish->Revisit(tile.out + y * tile.line_pixels * tile.out_stride, tile.width,
                         tile.out_stride, tile.channels);
  }
}

template <int kTile>
void TransformOutput(const WinogradOutputTile& given) {
  const WinogradOutputTile tile = given;
  WriteTile(tile, [&](const auto& load, const auto& store) HWY_ATTR {
    TransformSquare<kTile + 2, kTile>(
        [&](int point) HWY_ATTR { return load(point * tile.point_stride); },
        [](const auto& values) HWY_ATTR { return Collect<kTile>(values); }, store);
  });
}

template <int kHeight>
void TransformOutputLines(const WinogradOutputTile& given) {
  const WinogradOutputTile tile = given;
  WriteTile(tile, [&](const auto& load, const auto& store) HWY_ATTR {
#pragma nounroll
    for (int64_t x = 0; x < tile.width; ++x) {
      std::array<Vec, kWinogradLinePoints> points;
      Unrolled<kWinogradLinePoints>([&](int point) HWY_ATTR {
        points[point] = load(point * tile.point_stride + x * tile.channels);
      });
      const std::array<Vec, kHeight> column = Collect<kHeight>(points);
      Unrolled<kHeight>([&](int y) HWY_ATTR { [[clang::always_inline]] store(y, x, column[y]); });
    }
  });
}

constexpr std::array<WinogradLineKernels, 3> kLineKernels = {{
    {TransformInputLines, TransformOutputLines<2>},
    {TransformInputLines, TransformOutputLines<3>},
    {TransformInputLines, TransformOutputLines<4>},
}};

template <int kTile>
constexpr WinogradKernels kKernels = {TransformInput<kTile>, TransformOutput<kTile>};

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

WinogradKernels WinogradKernels::For(Isa isa, int tile) {
  return tile == 2 ? RELITE_FOR_ISA(isa, kKernels<2>) : RELITE_FOR_ISA(isa, kKernels<4>);
}

WinogradLineKernels WinogradLineKernels::For(Isa isa, int64_t height) {
  return RELITE_FOR_ISA(isa, kLineKernels)[height - 2];
}

}  // namespace relite::cpu
#endif
