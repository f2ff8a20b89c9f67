#include "dnn/cpu/sweep_kernel.h"

#include <bit>
#include <utility>

#include "dnn/core/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dnn/cpu/sweep_kernel.cc"
#include <hwy/foreach_target.h>

#include "dnn/cpu/simd-inl.h"
#include "dnn/cpu/unrolled-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {
namespace {

constexpr int LineCount(int size, int stride, int rows) { return (rows - 1) * stride + size; }

// How many outputs of one line are under way at a time.
constexpr int OpenCount(int size, int stride) { return (size - 1) / stride + 1; }

// The open sums and one column of the input stay in registers, but for a spill or two.
constexpr int MostRows(int size, int stride) {
  int rows = SweepBand::kMostRows;
  while (rows > 1 &&
         OpenCount(size, stride) * rows + LineCount(size, stride, rows) > kVectorRegisters) {
    --rows;
  }
  return rows;
}

template <int kSize, int kStride, int kRows, bool kIsDepthwise>
void RunBand(const SweepShape& shape, const SweepBand& band) {
  constexpr int kLines = LineCount(kSize, kStride, kRows);
  constexpr int kOpen = OpenCount(kSize, kStride);
  constexpr int64_t kWindowFloats = kLanes * kSize * kSize;
  HWY_ALIGN static constexpr std::array<float, kLanes> kZeros = {};
  const hn::RebindToSigned<Tag> ints;
  const int64_t inputs = shape.inputs;
  const int64_t outputs = shape.outputs;
  const int64_t group_inputs = kIsDepthwise ? 1 : shape.group_inputs;
  const int64_t out_stride = shape.out_stride;
  const int64_t out_line = shape.out_line;
  const bool clamps = shape.finish.clamps;
  int64_t steps[kLines];
  Unrolled<kLines>([&](int i) { steps[i] = band.lines[i] != nullptr ? shape.in_stride : 0; });

  for (int64_t vector = band.first_vector; vector < band.end_vector; ++vector) {
    const int64_t channel = std::min(vector * kLanes, shape.out_channels - kLanes);
    int64_t in_channel = channel;
    auto group_starts = hn::Zero(ints);  // For each lane, within the vector of inputs.
    if constexpr (!kIsDepthwise) {
      const int64_t first = channel / shape.group_outputs * group_inputs;
      in_channel = std::min(first, shape.in_channels - kLanes);
      const auto groups = hn::ShiftRightSame(
          hn::Iota(ints, 0), std::countr_zero(static_cast<uint64_t>(shape.group_outputs)));
      group_starts = hn::MulAdd(groups, hn::Set(ints, static_cast<int32_t>(group_inputs)),
                                hn::Set(ints, static_cast<int32_t>(first - in_channel)));
    }
    const float* at[kLines];
    Unrolled<kLines>([&](int i) {
      at[i] = band.lines[i] != nullptr ? band.lines[i] + in_channel : kZeros.data();
    });
    const float* const filter = band.filter + vector * group_inputs * kWindowFloats;
    // A short line leaves the hardware no time to follow the filters, which start out of cache.
    for (int64_t i = 0; i < kWindowFloats; i += kAlignment / sizeof(float))
      __builtin_prefetch(filter + 2 * group_inputs * kWindowFloats + i);
    const Vec bias = band.bias != nullptr ? LoadAll(band.bias + channel) : Splat(0);
    Vec sums[kOpen][kRows];  // The newest first.
    Unrolled<kOpen * kRows>([&](int i) HWY_ATTR { sums[i / kRows][i % kRows] = bias; });

    // The column is tap number `phase` of the newest outputs' windows.
    const auto add_column = [&](int phase) HWY_ATTR {
      int64_t input = 0;
#pragma nounroll
      do {
        Vec values[kLines];
        Unrolled<kLines>([&](int i) HWY_ATTR {
          values[i] = LoadAll(at[i]);
          if constexpr (!kIsDepthwise) {
            const auto lanes = hn::Add(group_starts, hn::Set(ints, static_cast<int32_t>(input)));
            values[i] = hn::TableLookupLanes(values[i], hn::IndicesFromVec(kTag, lanes));
          }
        });
        Unrolled<kOpen * kSize>([&](int i) HWY_ATTR {
          const int age = i % kOpen;
          const int tap_x = phase + age * kStride;
          const int tap_y = i / kOpen;
          if (tap_x >= kSize) return;
          const Vec weight =
              hn::Load(kTag, filter + input * kWindowFloats + (tap_x * kSize + tap_y) * kLanes);
          Unrolled<kRows>([&](int r) HWY_ATTR {
            sums[age][r] = hn::MulAdd(values[r * kStride + tap_y], weight, sums[age][r]);
          });
        });
      } while (++input < group_inputs);
      Unrolled<kLines>([&](int i) { at[i] += steps[i]; });
    };

    int64_t column = -shape.pad_begin;
#pragma nounroll
    for (int64_t done = 1 - kOpen; done < outputs; ++done) {
      Unrolled<kStride>([&](int phase) HWY_ATTR {
        if (static_cast<uint64_t>(column++) < static_cast<uint64_t>(inputs)) {
          [[clang::always_inline]] add_column(phase);
        }
      });
      Vec(&oldest)[kRows] = sums[kOpen - 1];
      if (done >= 0) {
        if (HWY_UNLIKELY(band.residual != nullptr)) {
          Unrolled<kRows>([&](int r) HWY_ATTR {
            const int64_t offset = r * shape.residual_line + done * shape.residual_stride;
            oldest[r] = hn::Add(oldest[r], LoadAll(band.residual + offset + channel));
          });
        }
        if (clamps) {
          Unrolled<kRows>([&](int r) HWY_ATTR {
            oldest[r] = Clamp(oldest[r], Splat(shape.finish.low), Splat(shape.finish.high));
          });
        }
        float* const out = band.out + done * out_stride + channel;
        Unrolled<kRows>([&](int r) HWY_ATTR {
          StoreAll(oldest[r], out + r * out_line);
          __builtin_prefetch(out + r * out_line + kLanes, 1);
        });
      }
      Unrolled<kOpen * kRows>([&](int i) HWY_ATTR {
        const int age = kOpen - 1 - i / kRows;
        sums[age][i % kRows] = age > 0 ? sums[age - 1][i % kRows] : bias;
      });
    }
    const int lines_at_once = out_line == outputs * out_stride ? kRows : 1;
    for (int r = 0; r < kRows; r += lines_at_once)
      shape.finish.Revisit(band.out + r * out_line + channel, lines_at_once * outputs, out_stride,
                           kLanes);
  }
}

template <int kSize, int kStride, bool kIsDepthwise>
constexpr SweepKernels kKernels = []<int... kRows>(std::integer_sequence<int, kRows...>) {
  return SweepKernels{
      kLanes, sizeof...(kRows), {RunBand<kSize, kStride, kRows + 1, kIsDepthwise>...}};
}(std::make_integer_sequence<int, MostRows(kSize, kStride)>());

template <int kStride>
SweepKernels WithStride(int64_t size, bool is_depthwise) {
  if (size == 3) return is_depthwise ? kKernels<3, kStride, true> : kKernels<3, kStride, false>;
  if (size == 5 && is_depthwise) return kKernels<5, kStride, true>;
  if (size == 7 && is_depthwise) return kKernels<7, kStride, true>;
  return {};
}

SweepKernels Choose(int64_t size, int64_t stride, bool is_depthwise) {
  if (stride > 2) return {};
  return stride == 1 ? WithStride<1>(size, is_depthwise) : WithStride<2>(size, is_depthwise);
}

}  // namespace
}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relite::cpu {

SweepKernels SweepKernels::For(Isa isa, int64_t size, int64_t stride, bool is_depthwise) {
  return RELITE_FOR_ISA(isa, Choose)(size, stride, is_depthwise);
}

}  // namespace relite::cpu
#endif
