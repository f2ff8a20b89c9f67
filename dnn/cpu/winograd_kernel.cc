#include "dnn/cpu/winograd_kernel.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/winograd_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"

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

// Output i is the sum of p^i * m[p] over the points.
HWY_INLINE std::array<Vec, 4> Collect(const std::array<Vec, 6>& m) {
  const Vec near_even = hn::Add(m[1], m[2]);
  const Vec near_odd = hn::Sub(m[1], m[2]);
  const Vec far_even = hn::Add(m[3], m[4]);
  const Vec far_odd = hn::Sub(m[3], m[4]);
  return {hn::Add(hn::Add(m[0], near_even), far_even),
          hn::MulAdd(Splat(kNear), near_odd, hn::Mul(Splat(kFar), far_odd)),
          hn::MulAdd(Splat(0.5f), near_even, hn::Add(far_even, far_even)),
          hn::MulAdd(Splat(kNear / 2), near_odd, hn::MulAdd(Splat(kFar * 2), far_odd, m[5]))};
}

HWY_INLINE std::array<Vec, 2> Collect(const std::array<Vec, 4>& m) {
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

template <int kTile>
void TransformOutput(const WinogradOutputTile& given) {
  const WinogradOutputTile tile = given;
  const Vec low = Splat(tile.finish->low);
  const Vec high = Splat(tile.finish->high);
  ForEachVector(tile.channels, [&](int64_t channel, int64_t count) HWY_ATTR {
    const Vec bias = tile.bias != nullptr ? LoadUpTo(tile.bias + channel, count) : Splat(0);
    TransformSquare<kTile + 2, kTile>(
        [&](int point)
            HWY_ATTR { return LoadUpTo(tile.points + point * tile.point_stride + channel, count); },
        [](const auto& values) HWY_ATTR { return Collect(values); },
        [&](int y, int x, Vec value) HWY_ATTR {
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
constexpr WinogradKernels kKernels = {TransformInput<kTile>, TransformOutput<kTile>};

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

WinogradKernels WinogradKernels::For(Isa isa, int tile) {
  return tile == 2 ? RELITE_FOR_ISA(isa, kKernels<2>) : RELITE_FOR_ISA(isa, kKernels<4>);
}

}  // namespace relite::cpu
#endif
