#include "dnn/cpu/depthwise_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/depthwise_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

// Seven or eight sums hide the latency of an FMA. Seven divides the widths of most image networks.
constexpr int kWidth = 7;

// Computes kWidth neighbouring outputs from `first_x` on, for all channels.
HWY_NOINLINE void RunTile(const DepthwiseShape& shape, const DepthwiseLine& line, int64_t first_x,
                          int64_t first_tap_y, int64_t end_tap_y) {
  const WindowAxis x = shape.x;
  const int64_t in_stride = shape.in_stride;
  const int64_t out_stride = shape.out_stride;
  const int64_t origin = x.Position(first_x, 0);
  const int64_t outputs = std::min<int64_t>(kWidth, x.output - first_x);
  const int64_t block_floats = shape.y.size * x.size * kDepthwiseBlock;
  const int64_t line_step = shape.y.dilation * x.input * in_stride;
  const float* const corner =
      line.image + (shape.y.Position(line.y, first_tap_y) * x.input + origin) * in_stride;
  const float* const filter = line.filter + first_tap_y * x.size * kDepthwiseBlock;
  const float* const bias = line.bias;
  const float* const residual =
      line.residual != nullptr ? line.residual + first_x * shape.residual_stride : nullptr;
  float* const out = line.out + first_x * out_stride;
  const Vec low = Splat(shape.finish.low);
  const Vec high = Splat(shape.finish.high);
  // The taps that lie inside the input for some of the outputs, and for all.
  const int64_t last_x = first_x + kWidth - 1;
  const std::array some = {x.FirstTap(last_x), x.EndTap(first_x)};
  const std::array all = {x.FirstTap(first_x), x.EndTap(last_x)};

  ForEachVector(shape.channels, [&](int64_t channel, int64_t count) HWY_ATTR {
    Vec sums[kWidth];
    const Vec start = bias != nullptr ? LoadUpTo(bias + channel, count) : Splat(0);
#pragma unroll
    for (Vec& sum : sums) sum = start;

    const auto index = static_cast<uint64_t>(channel);
    const float* taps = filter + index / kDepthwiseBlock * block_floats + index % kDepthwiseBlock;
    const float* row = corner + channel;
#pragma nounroll
    for (int64_t tap_y = first_tap_y; tap_y < end_tap_y; ++tap_y, row += line_step) {
      for (int64_t tap = some[0]; tap < some[1]; ++tap) {
        const Vec weight = hn::Load(kTag, taps + tap * kDepthwiseBlock);
        const auto add_tap = [&](bool checks) HWY_ATTR __attribute__((always_inline)) {
#pragma unroll
          for (int o = 0; o < kWidth; ++o) {
            const int64_t column = o * x.stride + tap * x.dilation;
            if (!checks || static_cast<uint64_t>(origin + column) < static_cast<uint64_t>(x.input))
              sums[o] = hn::MulAdd(LoadUpTo(row + column * in_stride, count), weight, sums[o]);
          }
        };
        if (all[0] <= tap && tap < all[1]) {
          add_tap(false);
        } else {
          add_tap(true);
        }
      }
      taps += x.size * kDepthwiseBlock;
    }

    if (residual != nullptr) {
#pragma unroll
      for (int o = 0; o < kWidth; ++o) {
        if (o < outputs)
          sums[o] =
              hn::Add(sums[o], LoadUpTo(residual + o * shape.residual_stride + channel, count));
      }
    }
#pragma unroll
    for (int o = 0; o < kWidth; ++o) {
      if (o < outputs) StoreUpTo(Clamp(sums[o], low, high), out + o * out_stride + channel, count);
    }
  });
  shape.finish.Revisit(out, outputs, out_stride, shape.channels);
}

void RunLine(const DepthwiseShape& shape, const DepthwiseLine& line) {
  const int64_t first_tap_y = shape.y.FirstTap(line.y);
  const int64_t end_tap_y = shape.y.EndTap(line.y);
  for (int64_t first = 0; first < shape.x.output; first += kWidth)
    RunTile(shape, line, first, first_tap_y, end_tap_y);
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

DepthwiseKernel DepthwiseKernelFor(Isa isa) { return RELITE_FOR_ISA(isa, RunLine); }

}  // namespace relite::cpu
#endif
