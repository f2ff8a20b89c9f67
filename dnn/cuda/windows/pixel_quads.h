// Channels-last images, four channels at a time.
#pragma once

#include <type_traits>

#include "dnn/cuda/kernels/quad.h"
#include "dnn/cuda/windows/sliding.h"

namespace relite::cuda {

// Numbers the quads of a batch of images, with the channels innermost.
struct PixelQuads {
  struct Place {
    int64_t image;
    int row, column;
    int64_t channel;
    int lanes;
  };

  RELITE_DEVICE Place At(int64_t item) const {
    const int64_t channel = 4 * quads.Peel(item);
    const auto column = static_cast<int>(columns.Peel(item));
    const auto row = static_cast<int>(rows.Peel(item));
    return {item, row, column, channel, LanesBelow(channel, channels)};
  }

  int64_t items;
  int64_t channels;
  Divisor quads, columns, rows;
};

template <typename T>
struct QuadImage {
  using Element = std::remove_const_t<T>;

  QuadImage At(T* start) const {
    return {start, rows, columns, pixel_stride, lanes.At(start, sizeof(T))};
  }

  RELITE_DEVICE T* Address(const PixelQuads::Place& at) const {
    return data + ((at.image * rows + at.row) * columns + at.column) * pixel_stride + at.channel;
  }
  RELITE_DEVICE Quad<Element> Load(const PixelQuads::Place& at) const {
    return lanes.Load(Address(at), at.lanes);
  }
  RELITE_DEVICE void Store(const PixelQuads::Place& at, const Quad<Element>& quad) const {
    lanes.Store(quad, Address(at), at.lanes);
  }

  T* data;
  int rows, columns;
  int64_t pixel_stride;
  Lanes lanes;
};

RELITE_DEVICE float MeanDivisor(const SlidingAxis& rows, const SlidingAxis& columns, int row,
                                int column, bool counts_padding) {
  return static_cast<float>(rows.MeanFactor(row, counts_padding)) *
         static_cast<float>(columns.MeanFactor(column, counts_padding));
}

}  // namespace relite::cuda
