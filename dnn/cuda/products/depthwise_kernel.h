// Convolutions with one input channel for each output channel.
#pragma once

#include "dnn/cuda/products/product.h"

namespace relite::cuda {

// A thread computes four channels of one pixel. The product has one batch, a column for each
// channel and the taps as its depth; `lanes` runs along the input's channels.
template <typename T>
struct DepthwiseQuads {
  static constexpr int kChannels = 32;  // Of a block: a cache line of floats.
  static constexpr int kPixels = 32;
  static constexpr uint32_t kMostThreads = kPixels * kChannels / 4;
  static constexpr int kMostTaps = 121;
  static constexpr int kInFlight = 9;

  // In memory one channel's taps are neighbours, and a thread needs one tap of four channels.
  struct Shared {
    Quad<float> filter[kMostTaps][kChannels / 4 + 1];
  };

  RELITE_DEVICE void operator()(const Thread& thread, Shared& shared) const {
    const Patches& patches = product.patches;
    uint32_t pixel_tile = thread.block_x;
    const uint32_t first_channel = channel_tiles.Peel(pixel_tile) * kChannels;
    for (uint32_t item = thread.index; item < kChannels * patches.depth; item += kMostThreads) {
      uint32_t channel = item;
      const uint32_t tap = taps.Peel(channel);
      shared.filter[tap][channel / 4].lanes[channel % 4] =
          first_channel + channel < product.columns
              ? ToFloat(*product.right.At(0, first_channel + channel, tap))
              : 0;
    }
    SyncBlock();

    const uint32_t quad = thread.index % (kChannels / 4);
    const uint32_t channel = first_channel + 4 * quad;
    const uint32_t pixel = pixel_tile * kPixels + thread.index / (kChannels / 4);
    if (channel >= product.columns || pixel >= patches.rows) return;
    const int count = LanesBelow(channel, product.columns);
    const Patches::Point corner = patches.CornerOf(pixel);
    const T* patch = product.left + corner.offset + channel * patches.lanes.step;
    Quad<float> sum = {};
    for (uint32_t first = 0; first < patches.depth; first += kInFlight) {
      Quad<T> values[kInFlight] = {};
      RELITE_UNROLL
      for (int i = 0; i < kInFlight; ++i) {
        const Patches::Point tap = patches.TapAt(first + i);
        if (first + i < patches.depth && patches.Contains(corner, tap))
          values[i] = patches.lanes.Load(patch + tap.offset, count);
      }
      RELITE_UNROLL
      for (int i = 0; i < kInFlight; ++i) {
        if (first + i >= patches.depth) continue;
        const Quad<float> weights = shared.filter[first + i][quad];
        RELITE_UNROLL
        for (int lane = 0; lane < 4; ++lane)
          sum.lanes[lane] += ToFloat(values[i].lanes[lane]) * weights.lanes[lane];
      }
    }
    product.Finish(sum, {}, pixel, channel, count);
  }

  Divisor channel_tiles, taps;
  Product<T> product;
};

}  // namespace relite::cuda
