// Transposed and masked convolution of any rank, and the propagation of masks.
#pragma once

#include "dnn/cuda/kernels/activation.h"
#include "dnn/cuda/windows/products_kernel.h"
#include "dnn/cuda/windows/sliding.h"

namespace relite::cuda {

// Integers of any type.
struct Mask {
  RELITE_DEVICE bool IsSet(int64_t offset) const {
    bool set = false;
    for (int i = 0; i < element_size; ++i) set |= bytes[offset * element_size + i] != 0;
    return set;
  }

  const uint8_t* bytes;
  int element_size;
  SpatialStrides strides;
};

struct ConvGeometry {
  // Of the result, which is the window's input when transposed.
  RELITE_DEVICE int Extent(int axis) const {
    return transposed ? sliding.axes[axis].input : sliding.axes[axis].output;
  }
  RELITE_DEVICE int64_t PixelOffset(int pixel, const SpatialStrides& strides) const {
    int64_t offset = 0;
    RELITE_NO_UNROLL
    for (int i = sliding.rank - 1; i >= 0; --i) {
      offset += pixel % Extent(i) * strides.of[i];
      pixel /= Extent(i);
    }
    return offset;
  }

  struct Strides {
    int64_t outer, channel;
    SpatialStrides spatial;
  };

  bool transposed;
  Sliding sliding;
  int pixels, taps;
  Strides x, y;
  Strides filter;  // `outer` steps the result's channel, and `channel` steps x's.
  int64_t filter_group_stride;
};

// The Product of products_kernel.h. For each group: (images and pixels) by (the result's channels),
// over taps and x's channels.
template <typename T>
struct ConvOutput {
  using Element = T;
  struct Batch {
    int64_t group;
    int steps;
  };

  RELITE_DEVICE Batch BatchAt(int64_t group) const { return {group, geometry.taps}; }

  RELITE_DEVICE Line<T> Left(const Batch& batch, int row, int tap) const {
    const ConvGeometry& g = geometry;
    int pixel = row % g.pixels;
    if (IsMasked(pixel)) return {};
    int64_t offset = row / g.pixels * g.x.outer + batch.group * shape.length * g.x.channel;
    RELITE_NO_UNROLL
    for (int i = g.sliding.rank - 1; i >= 0; --i) {
      const SlidingAxis& axis = g.sliding.axes[i];
      const int at = pixel % g.Extent(i);
      const int from =
          g.transposed ? axis.OutputOf(at, tap % axis.size) : axis.InputOf(at, tap % axis.size);
      if (from < 0) return {};
      offset += from * g.x.spatial.of[i];
      pixel /= g.Extent(i);
      tap /= axis.size;
    }
    return {x + offset, g.x.channel};
  }

  RELITE_DEVICE Line<T> Right(const Batch& batch, int channel, int tap) const {
    const ConvGeometry& g = geometry;
    int64_t offset = batch.group * g.filter_group_stride + channel * g.filter.outer;
    RELITE_NO_UNROLL
    for (int i = g.sliding.rank - 1; i >= 0; --i) {
      offset += tap % g.sliding.axes[i].size * g.filter.spatial.of[i];
      tap /= g.sliding.axes[i].size;
    }
    return {filter + offset, g.filter.channel};
  }

  RELITE_DEVICE void Store(const Batch& batch, int row, int column, float sum) const {
    const ConvGeometry& g = geometry;
    const int pixel = row % g.pixels;
    const int64_t channel = batch.group * shape.columns + column;
    if (bias != nullptr) sum += ToFloat(bias[channel * bias_stride]);
    y[row / g.pixels * g.y.outer + channel * g.y.channel + g.PixelOffset(pixel, g.y.spatial)] =
        FromFloat<T>(IsMasked(pixel) ? 0 : activate(sum));
  }

  RELITE_DEVICE bool IsMasked(int pixel) const {
    return mask.bytes != nullptr && !mask.IsSet(geometry.PixelOffset(pixel, mask.strides));
  }

  ProductShape shape;
  ConvGeometry geometry;
  Mask mask;
  Activate activate;
  int64_t bias_stride;
  const T *x, *filter, *bias;
  T* y;
};

// A thread for every element of the result.
struct PropagateMask {
  static constexpr uint32_t kMostThreads = 256;
  enum Operand { kResult, kPixel, kOperands };

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < outputs.items; item += thread.GlobalCount()) {
      const auto place = outputs.At(item);
      TapBox box;
      sliding.TapsOf(place.offsets[kPixel], box);
      TapBox::Choice tap;
      bool set = false;
      for (int i = 0; i < box.count && !set; ++i) {
        box.Choose(i, tap);
        set = mask.IsSet(tap.Offset(mask.strides));
      }
      // GPUs are little-endian.
      uint8_t* element = result + place.offsets[kResult] * mask.element_size;
      for (int i = 0; i < mask.element_size; ++i) element[i] = i == 0 && set ? 1 : 0;
    }
  }

  Sliding sliding;
  Loops<kOperands> outputs;
  Mask mask;
  uint8_t* result;
};

}  // namespace relite::cuda
