// Which inputs a window reads, and which windows read an input.
#pragma once

#include "dnn/cuda/kernels/loops.h"

namespace relite::cuda {

// Evenly spaced taps of a window, and the position that each of them pairs with.
struct TapRun {
  RELITE_DEVICE int Tap(int i) const { return first_tap + i * tap_step; }
  RELITE_DEVICE int Position(int i) const { return first_position + i * position_step; }

  int count;
  int first_tap, tap_step;
  int first_position, position_step;
};

// A WindowAxis whose padded extent and span are below 2^30.
struct SlidingAxis {
  // The taps of output `out` that land inside the input, with the input positions.
  RELITE_DEVICE TapRun TapsOf(int out) const {
    const int first = TapsBelow(out, 0);
    return {TapsBelow(out, input) - first, first, 1, Start(out) + first * Of(dilation),
            Of(dilation)};
  }

  // The taps that land on input `in`, with the outputs that they belong to.
  RELITE_DEVICE TapRun TapsOn(int in) const {
    const int padded = in + pad_begin;
    const int end = Least(size, Floor(padded, dilation) + 1);
    const int beyond_last = padded - (output - 1) * Of(stride);
    const int lowest = beyond_last > 0 ? Ceil(beyond_last, dilation) : 0;
    for (int tap = lowest; tap < end && tap < lowest + Of(tap_period); ++tap) {
      const int start = padded - tap * Of(dilation);
      const int out = Floor(start, stride);
      if (out * Of(stride) == start) {
        return {Ceil(end - tap, tap_period), tap, Of(tap_period), out, -output_period};
      }
    }
    return {};
  }

  // The output whose `tap` lands on input `in`, or -1.
  RELITE_DEVICE int OutputOf(int in, int tap) const {
    const int start = in + pad_begin - tap * Of(dilation);
    if (start < 0) return -1;
    const int out = Floor(start, stride);
    return out < output && out * Of(stride) == start ? out : -1;
  }

  // The input under `tap` of output `out`, or -1 in the padding.
  RELITE_DEVICE int InputOf(int out, int tap) const {
    const int in = Start(out) + tap * Of(dilation);
    return 0 <= in && in < input ? in : -1;
  }

  // This axis's factor in the divisor of a mean.
  RELITE_DEVICE int MeanFactor(int out, bool counts_padding) const {
    return counts_padding ? TapsBelow(out, input + pad_end) : TapsOf(out).count;
  }

  RELITE_DEVICE int Start(int out) const { return out * Of(stride) - pad_begin; }
  RELITE_DEVICE int TapsBelow(int out, int position) const {
    const int room = position - Start(out);
    return room > 0 ? Least(size, Ceil(room, dilation)) : 0;
  }

  static RELITE_DEVICE int Of(const Divisor& divisor) { return static_cast<int>(divisor.value); }
  static RELITE_DEVICE int Floor(int n, const Divisor& by) {
    return static_cast<int>(by.Quotient(static_cast<uint32_t>(n)));
  }
  static RELITE_DEVICE int Ceil(int n, const Divisor& by) { return Floor(n + Of(by) - 1, by); }
  static RELITE_DEVICE int Least(int a, int b) { return a < b ? a : b; }

  int input, output, size, pad_begin, pad_end;
  Divisor stride, dilation;
  // Of the taps that land on one input: how far apart they are, and how far their outputs.
  Divisor tap_period;
  int output_period;
};

inline constexpr int kMostSpatialAxes = kMostLoops - 2;

// A stride for each spatial axis.
struct SpatialStrides {
  int64_t of[kMostSpatialAxes];
};

// The taps that one pixel has along every axis of a window.
struct TapBox {
  struct Choice {
    RELITE_DEVICE int64_t Offset(const SpatialStrides& strides) const {
      int64_t offset = 0;
      RELITE_NO_UNROLL
      for (int axis = 0; axis < rank; ++axis) offset += positions[axis] * strides.of[axis];
      return offset;
    }

    int rank;
    int positions[kMostSpatialAxes];
  };

  // For `number` below `count`.
  RELITE_DEVICE void Choose(int number, Choice& choice) const {
    choice.rank = rank;
    RELITE_NO_UNROLL
    for (int axis = rank - 1; axis >= 0; --axis) {
      const TapRun& run = runs[axis];
      choice.positions[axis] = run.Position(number % run.count);
      number /= run.count;
    }
  }

  int rank;
  int count;
  int pixel[kMostSpatialAxes];
  TapRun runs[kMostSpatialAxes];
};

// A window of any rank, over fewer than 2^30 pixels. A pixel's number is its row-major position.
struct Sliding {
  RELITE_DEVICE void TapsOf(int64_t output_pixel, TapBox& box) const {
    Fill<true>(output_pixel, box);
  }
  RELITE_DEVICE void TapsOn(int64_t input_pixel, TapBox& box) const {
    Fill<false>(input_pixel, box);
  }

  template <bool kOfOutput>
  RELITE_DEVICE void Fill(int64_t pixel, TapBox& box) const {
    auto rest = static_cast<int>(pixel);
    box.rank = rank;
    box.count = 1;
    RELITE_NO_UNROLL
    for (int i = rank - 1; i >= 0; --i) {
      const int extent = kOfOutput ? axes[i].output : axes[i].input;
      const int at = box.pixel[i] = rest % extent;
      rest /= extent;
      box.runs[i] = kOfOutput ? axes[i].TapsOf(at) : axes[i].TapsOn(at);
      box.count *= box.runs[i].count;
    }
  }

  RELITE_DEVICE float MeanDivisor(const int* output_pixel, bool counts_padding) const {
    float divisor = 1;
    RELITE_NO_UNROLL
    for (int i = 0; i < rank; ++i) {
      divisor *= static_cast<float>(axes[i].MeanFactor(output_pixel[i], counts_padding));
    }
    return divisor;
  }

  int rank;
  SlidingAxis axes[kMostSpatialAxes];
};

}  // namespace relite::cuda
