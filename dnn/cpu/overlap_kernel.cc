#include "dnn/cpu/overlap_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/overlap_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

// kVectors of every pixel, of which the last has `lanes` channels.
template <bool kHasWeights, int kVectors>
HWY_INLINE void SumChannels(const OverlapShape& shape, const OverlapLine& line, int64_t in_channel,
                            int64_t channel, int64_t lanes) {
  const auto lanes_of = [=](int v) { return v + 1 < kVectors ? kLanes : lanes; };
  const Vec low = Splat(shape.finish.low);
  const Vec high = Splat(shape.finish.high);
  Vec bias[kVectors];
#pragma unroll
  for (int v = 0; v < kVectors; ++v) {
    bias[v] =
        line.bias != nullptr ? LoadUpTo(line.bias + channel + v * kLanes, lanes_of(v)) : Splat(0);
  }
  float* out = line.out + channel;
  for (int64_t p = 0; p < line.pixels; ++p, out += shape.out_stride) {
    Vec sums[kVectors];
#pragma unroll
    for (int v = 0; v < kVectors; ++v) sums[v] = bias[v];
#pragma nounroll
    for (int64_t t = line.starts[p]; t < line.starts[p + 1]; ++t) {
      const Term own = line.terms[t];
#pragma nounroll
      for (const Term& outer : line.outer) {
        const float* values = line.values + in_channel + own.value + outer.value;
#pragma unroll
        for (int v = 0; v < kVectors; ++v) {
          const Vec value = LoadUpTo(values + v * kLanes, lanes_of(v));
          if constexpr (kHasWeights) {
            const float* weights = line.weights + channel + own.weight + outer.weight;
            sums[v] = hn::MulAdd(value, LoadUpTo(weights + v * kLanes, lanes_of(v)), sums[v]);
          } else {
            sums[v] = hn::Add(sums[v], value);
          }
        }
      }
    }
#pragma unroll
    for (int v = 0; v < kVectors; ++v)
      StoreUpTo(Clamp(sums[v], low, high), out + v * kLanes, lanes_of(v));
  }
}

template <bool kHasWeights>
void SumLine(const OverlapShape& given_shape, const OverlapLine& given_line) {
  const OverlapShape shape = given_shape;
  const OverlapLine line = given_line;
  for (int64_t group = 0; group < shape.groups; ++group) {
    const int64_t in = group * shape.group_stride;
    const int64_t out = group * shape.channels;
    int64_t c = 0;
    for (; c + 4 * kLanes <= shape.channels; c += 4 * kLanes)
      SumChannels<kHasWeights, 4>(shape, line, in + c, out + c, kLanes);
    for (; c + 2 * kLanes <= shape.channels; c += 2 * kLanes)
      SumChannels<kHasWeights, 2>(shape, line, in + c, out + c, kLanes);
    ForEachVector(shape.channels - c, [&](int64_t i, int64_t count) HWY_ATTR {
      SumChannels<kHasWeights, 1>(shape, line, in + c + i, out + c + i, count);
    });
  }
  shape.finish.Revisit(line.out, line.pixels, shape.out_stride, shape.groups * shape.channels);
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

OverlapKernel OverlapKernelFor(Isa isa, bool has_weights) {
  return has_weights ? RELITE_FOR_ISA(isa, SumLine<true>) : RELITE_FOR_ISA(isa, SumLine<false>);
}

}  // namespace relite::cpu
#endif
