// The gradient of pooling. Each input element gathers from the windows over it, in a fixed order.
#pragma once

#include "dnn/cuda/windows/pixel_quads.h"

namespace relite::cuda {

// A thread for every four channels of an input pixel.
template <typename T>
struct PoolBackwardQuads {
  static constexpr uint32_t kMostThreads = 256;

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < quads.items; item += thread.GlobalCount()) {
      const PixelQuads::Place at = quads.At(item);
      const TapRun down = rows.TapsOn(at.row);
      const TapRun across = columns.TapsOn(at.column);
      const Quad<float> own = maximum ? ToFloats(x.Load(at)) : Quad<float>{};
      Quad<float> sum = {};
      for (int i = 0; i < down.count; ++i) {
        for (int j = 0; j < across.count; ++j) {
          AddTo(sum, ShareOf(own, {at.image, down.Position(i), across.Position(j), at.channel,
                                   at.lanes}));
        }
      }
      dx.Store(at, FromFloats<T>(sum));
    }
  }

  RELITE_DEVICE Quad<float> ShareOf(const Quad<float>& own, const PixelQuads::Place& window) const {
    Quad<float> share = ToFloats(dy.Load(window));
    if (maximum) {
      const Quad<float> largest = ToFloats(y.Load(window));
      RELITE_UNROLL
      for (int lane = 0; lane < 4; ++lane) {
        if (own.lanes[lane] != largest.lanes[lane]) share.lanes[lane] = 0;
      }
    } else {
      const float divisor = MeanDivisor(rows, columns, window.row, window.column, counts_padding);
      RELITE_UNROLL
      for (float& lane : share.lanes) lane /= divisor;
    }
    return share;
  }

  bool maximum;
  bool counts_padding;
  SlidingAxis rows, columns;
  PixelQuads quads;
  QuadImage<const T> x, y, dy;
  QuadImage<T> dx;
};

// A thread for every input element, in any layout and rank.
template <typename T>
struct PoolBackwardElements {
  static constexpr uint32_t kMostThreads = 256;
  enum Operand { kDx, kX, kYPlane, kDyPlane, kPixel, kOperands };

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < inputs.items; item += thread.GlobalCount()) {
      const auto place = inputs.At(item);
      TapBox box;
      sliding.TapsOn(place.offsets[kPixel], box);
      float sum = 0;
      TapBox::Choice window;
      for (int i = 0; i < box.count; ++i) {
        box.Choose(i, window);
        const float gradient = ToFloat(dy[place.offsets[kDyPlane] + window.Offset(dy_strides)]);
        if (!maximum) {
          sum += gradient / sliding.MeanDivisor(window.positions, counts_padding);
        } else if (ToFloat(x[place.offsets[kX]]) ==
                   ToFloat(y[place.offsets[kYPlane] + window.Offset(y_strides)])) {
          sum += gradient;
        }
      }
      dx[place.offsets[kDx]] = FromFloat<T>(sum);
    }
  }

  bool maximum;
  bool counts_padding;
  Sliding sliding;
  Loops<kOperands> inputs;
  SpatialStrides y_strides, dy_strides;
  const T *x, *y, *dy;
  T* dx;
};

}  // namespace relite::cuda
