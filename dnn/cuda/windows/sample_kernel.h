// RoiAlign, the patches of DeformConv, and Correlation. Each has a thread for every result.
#pragma once

#include "dnn/cuda/kernels/activation.h"
#include "dnn/cuda/kernels/rounding.h"
#include "dnn/cuda/windows/sliding.h"

namespace relite::cuda {

// The two pixels along one axis that a sample blends. Either may lie outside.
struct PixelPair {
  static RELITE_DEVICE PixelPair At(int base, float offset) {
    if (!(fabsf(offset) < 0x1p30f)) return {-2, 0};
    return {base + static_cast<int>(floorf(offset)), offset - floorf(offset)};
  }

  int below;
  float fraction;
};

// (N, C, H, W), with zeros around each plane.
template <typename T>
struct Planes {
  RELITE_DEVICE float At(int64_t n, int64_t channel, int row, int column) const {
    if (row < 0 || row >= height || column < 0 || column >= width) return 0;
    return ToFloat(
        first[n * strides[0] + channel * strides[1] + row * strides[2] + column * strides[3]]);
  }

  RELITE_DEVICE float Blend(int64_t n, int64_t channel, PixelPair rows, PixelPair columns) const {
    const auto line = [&](int row) {
      return (1 - columns.fraction) * At(n, channel, row, columns.below) +
             columns.fraction * At(n, channel, row, columns.below + 1);
    };
    return (1 - rows.fraction) * line(rows.below) + rows.fraction * line(rows.below + 1);
  }

  const T* first;
  int64_t strides[4];
  int height, width;
};

// The output's offset, and then the index along each of its axes.
using OutputLoops = Loops<5>;

template <typename T>
struct AlignRegions {
  static constexpr uint32_t kMostThreads = 256;

  struct Axis {
    int bins, samples, extent;
  };

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < outputs.items; item += thread.GlobalCount()) {
      const auto place = outputs.At(item);
      const int64_t region = place.offsets[1];
      const T* corners = regions + (batch_indices != nullptr ? 4 * region : 5 * region + 1);
      const double image = batch_indices != nullptr ? static_cast<double>(batch_indices[region])
                                                    : ToFloat(corners[-1]);
      if (!(0 <= image && image < static_cast<double>(images))) {
        *fault = Fault::kIndexOutOfRange;
        continue;
      }
      float result = max ? -INFINITY : 0;
      for (int i = 0; i < rows.samples; ++i) {
        const PixelPair row = PairOf(rows, corners + 1, place.offsets[3], i);
        for (int j = 0; j < columns.samples; ++j) {
          const float value = x.Blend(static_cast<int64_t>(image), place.offsets[2], row,
                                      PairOf(columns, corners, place.offsets[4], j));
          result = max ? Larger(result, value) : result + value;
        }
      }
      y[place.offsets[0]] =
          FromFloat<T>(max ? result : result / static_cast<float>(rows.samples * columns.samples));
    }
  }

  // Each step rounds, as in the reference.
  RELITE_DEVICE PixelPair PairOf(const Axis& axis, const T* corners, int64_t bin, int i) const {
    const float start = Times(ToFloat(corners[0]), scale) - offset;
    const float length = Times(ToFloat(corners[2]), scale) - offset - start;
    const float size = Larger(length, least_side) / static_cast<float>(axis.bins);
    const float in_bin = Times(1 / static_cast<float>(axis.samples), static_cast<float>(i) + 0.5f);
    const float at = start + Times(size, static_cast<float>(bin) + in_bin);
    const auto extent = static_cast<float>(axis.extent);
    return PixelPair::At(0, clamps && -1 <= at && at <= extent ? Clamp(at, 0, extent - 1) : at);
  }

  OutputLoops outputs;
  Planes<T> x;
  int64_t images;
  Axis rows, columns;
  float scale, offset, least_side;
  bool max, clamps;
  const T* regions;
  const int64_t* batch_indices;
  T* y;
  Fault* fault;
};

// Writes (output pixels, taps, C).
template <typename T>
struct DeformPatches {
  static constexpr uint32_t kMostThreads = 256;

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < items; item += thread.GlobalCount()) {
      int64_t n = item;
      const int64_t channel = channels.Peel(n);
      const auto tap = static_cast<int>(taps.Peel(n));
      const auto column = static_cast<int>(out_width.Peel(n));
      const auto row = static_cast<int>(out_height.Peel(n));
      const int64_t entry = group_channels.Quotient(channel) * taps.value + tap;
      const PixelPair down = PixelPair::At(Position(rows, row, tap / columns.size),
                                           offsets.At(n, 2 * entry, row, column));
      const PixelPair across = PixelPair::At(Position(columns, column, tap % columns.size),
                                             offsets.At(n, 2 * entry + 1, row, column));
      const float factor = mask.first != nullptr ? mask.At(n, entry, row, column) : 1;
      patches[item] = FromFloat<T>(factor * x.Blend(n, channel, down, across));
    }
  }

  static RELITE_DEVICE int Position(const SlidingAxis& axis, int out, int tap) {
    return static_cast<int>(out * axis.stride.value + tap * axis.dilation.value) - axis.pad_begin;
  }

  int64_t items;
  Divisor channels, group_channels, taps, out_width, out_height;
  SlidingAxis rows, columns;
  Planes<T> x, offsets, mask;
  T* patches;
};

template <typename T>
struct Correlate {
  static constexpr uint32_t kMostThreads = 256;

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < outputs.items; item += thread.GlobalCount()) {
      const auto place = outputs.At(item);
      const int64_t n = place.offsets[1];
      const int down =
          (static_cast<int>(place.offsets[2] / displacements) - displacements / 2) * spacing;
      const int right =
          (static_cast<int>(place.offsets[2] % displacements) - displacements / 2) * spacing;
      const int top = static_cast<int>(place.offsets[3]) * stride + start;
      const int left = static_cast<int>(place.offsets[4]) * stride + start;
      float sum = 0;
      for (int tap = 0; tap < side * side; ++tap) {
        const int row = top + tap / side;
        const int column = left + tap % side;
        float part = 0;
        for (int64_t channel = 0; channel < channels; ++channel) {
          const float a = first.At(n, channel, row, column);
          const float b = second.At(n, channel, row + down, column + right);
          part += distance ? fabsf(a - b) : a * b;
        }
        sum += part;
      }
      y[place.offsets[0]] = FromFloat<T>(sum / static_cast<float>(channels * side * side));
    }
  }

  OutputLoops outputs;
  Planes<T> first, second;
  int64_t channels;
  int side, stride, start, displacements, spacing;
  bool distance;
  T* y;
};

}  // namespace relite::cuda
