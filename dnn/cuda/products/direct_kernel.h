// Convolutions and their filter gradients as plain loops, over any strides.
#pragma once

#include "dnn/cuda/kernels/activation.h"
#include "dnn/cuda/kernels/loops.h"
#include "dnn/cuda/kernels/teams.h"

namespace relite::cuda {

// A convolution over three spatial axes, the leading ones of which may have extent 1.
struct Volume {
  static constexpr int kAxes = 3;

  struct Axis {
    Divisor output, window;
    int64_t input, stride, dilation, pad;
  };
  struct Strides {
    RELITE_DEVICE int64_t At(int64_t outer_index, int64_t channel_index,
                             const int64_t (&position)[kAxes]) const {
      return outer_index * outer + channel_index * channel + position[0] * spatial[0] +
             position[1] * spatial[1] + position[2] * spatial[2];
    }

    int64_t outer, channel;
    int64_t spatial[kAxes];
  };

  // These take the spatial indices off the end of `item`.
  RELITE_DEVICE void PeelPixel(int64_t& item, int64_t (&pixel)[kAxes]) const {
    RELITE_UNROLL
    for (int i = kAxes - 1; i >= 0; --i) pixel[i] = axes[i].output.Peel(item);
  }
  RELITE_DEVICE void PeelTap(int64_t& item, int64_t (&tap)[kAxes]) const {
    RELITE_UNROLL
    for (int i = kAxes - 1; i >= 0; --i) tap[i] = axes[i].window.Peel(item);
  }

  // False if the tap lies in the padding.
  RELITE_DEVICE bool Locate(const int64_t (&pixel)[kAxes], const int64_t (&tap)[kAxes],
                            int64_t (&position)[kAxes]) const {
    bool inside = true;
    RELITE_UNROLL
    for (int i = 0; i < kAxes; ++i) {
      position[i] = pixel[i] * axes[i].stride - axes[i].pad + tap[i] * axes[i].dilation;
      inside = inside && position[i] >= 0 && position[i] < axes[i].input;
    }
    return inside;
  }

  RELITE_DEVICE int64_t FirstInputOf(int64_t out_channel) const {
    return group_outputs.Quotient(out_channel) * group_inputs;
  }

  Axis axes[kAxes];
  Divisor out_channels, group_outputs;
  int64_t group_inputs;
  int64_t taps;
  int64_t pixels;  // Of the whole batch's output.
  Strides x, filter, y;
};

// A thread for each result, with the channels innermost.
template <typename T>
struct DirectConv {
  static constexpr uint32_t kMostThreads = 256;

  RELITE_DEVICE void operator()(const Thread& thread) const {
    const Volume& v = volume;
    for (int64_t item = thread.GlobalIndex(); item < results; item += thread.GlobalCount()) {
      int64_t image = item, pixel[Volume::kAxes];
      const int64_t channel = v.out_channels.Peel(image);
      v.PeelPixel(image, pixel);
      const int64_t first_input = v.FirstInputOf(channel);
      float sum = 0;
      for (int64_t index = 0; index < v.taps; ++index) {
        int64_t rest = index, tap[Volume::kAxes], position[Volume::kAxes];
        v.PeelTap(rest, tap);
        if (!v.Locate(pixel, tap, position)) continue;
        const T* values = x + v.x.At(image, first_input, position);
        const T* weights = filter + v.filter.At(channel, 0, tap);
        for (int64_t i = 0; i < v.group_inputs; ++i)
          sum += ToFloat(values[i * v.x.channel]) * ToFloat(weights[i * v.filter.channel]);
      }
      if (bias != nullptr) sum += ToFloat(bias[channel * bias_stride]);
      if (residual != nullptr) sum += ToFloat(residual[residual_strides.At(image, channel, pixel)]);
      y[v.y.At(image, channel, pixel)] = FromFloat<T>(activate(sum));
    }
  }

  Volume volume;
  int64_t results;
  Activate activate;
  int64_t bias_stride;
  Volume::Strides residual_strides;
  const T *x, *filter, *bias, *residual;
  T* y;
};

// A team for each element of the filter, with the input channels innermost.
template <typename T>
struct FilterGradient {
  static constexpr uint32_t kMostThreads = Teams::kThreads;

  struct Shared {
    float slots[kMostThreads];
  };

  RELITE_DEVICE void operator()(const Thread& thread, Shared& shared) const {
    const Volume& v = volume;
    const Seat seat = teams.SeatOf(thread);
    const bool has_result = seat.team < results;
    int64_t out_channel = seat.team, tap[Volume::kAxes];
    const int64_t input = group_inputs.Peel(out_channel);
    v.PeelTap(out_channel, tap);
    const int64_t channel = v.FirstInputOf(out_channel) + input;
    float sum = 0;
    for (int64_t index = seat.member; has_result && index < v.pixels; index += seat.size) {
      int64_t image = index, pixel[Volume::kAxes], position[Volume::kAxes];
      v.PeelPixel(image, pixel);
      if (!v.Locate(pixel, tap, position)) continue;
      sum += ToFloat(x[v.x.At(image, channel, position)]) *
             ToFloat(gradient[v.y.At(image, out_channel, pixel)]);
    }
    sum = seat.Combined(sum, shared.slots, Plus{});
    if (has_result && seat.member == 0)
      filter[v.filter.At(out_channel, input, tap)] = FromFloat<T>(sum);
  }

  Volume volume;
  int64_t results;
  Divisor group_inputs;
  Teams teams;
  const T *x, *gradient;
  T* filter;
};

}  // namespace relite::cuda
