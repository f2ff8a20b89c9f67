// A batch of matrix products whose left factor is read through a convolution's window. A MatMul is
// the case of a window of one pixel.
#pragma once

#include "dnn/cuda/kernels/activation.h"
#include "dnn/cuda/kernels/loops.h"
#include "dnn/cuda/kernels/quad.h"

namespace relite::cuda {

// One spatial axis of the left factor.
struct PatchAxis {
  RELITE_DEVICE bool Contains(int position) const {
    return static_cast<uint32_t>(position) < static_cast<uint32_t>(input);
  }

  Divisor output;
  Divisor window;
  int input, stride, dilation, pad;
  int64_t step;  // In memory.
};

// A row is the patch under one output pixel: taps outermost and channels innermost.
struct Patches {
  // A patch's first pixel, or a distance from it.
  struct Point {
    int64_t offset;
    int y, x;
  };

  // Rows past the last lie wholly in the padding.
  RELITE_DEVICE Point CornerOf(uint32_t row) const {
    if (row >= rows) return {0, y.input, 0};
    const int left = static_cast<int>(x.output.Peel(row)) * x.stride - x.pad;
    const int top = static_cast<int>(y.output.Peel(row)) * y.stride - y.pad;
    return {row * image_step + top * y.step + left * x.step, top, left};
  }

  RELITE_DEVICE Point TapAt(uint32_t tap) const {
    const int across = static_cast<int>(x.window.Peel(tap)) * x.dilation;
    const auto down = static_cast<int>(tap * y.dilation);
    return {down * y.step + across * x.step, down, across};
  }

  RELITE_DEVICE Point ElementAt(uint32_t k) const {
    const uint32_t channel = channels.Peel(k);
    Point point = TapAt(k);
    point.offset += channel * lanes.step;
    return point;
  }

  RELITE_DEVICE bool Contains(const Point& corner, const Point& tap) const {
    return y.Contains(corner.y + tap.y) && x.Contains(corner.x + tap.x);
  }

  // The elements from `k` on, a multiple of 4, of several rows. Zeros follow a row's end.
  template <typename T, int kRows>
  RELITE_DEVICE void Load(const T* data, const Point (&corners)[kRows], uint32_t k,
                          Quad<T> (&quads)[kRows]) const {
    RELITE_UNROLL
    for (int i = 0; i < kRows; ++i) quads[i] = {};
    if (k >= depth) return;
    if (lanes.packed) {
      const Point tap = ElementAt(k);
      RELITE_UNROLL
      for (int i = 0; i < kRows; ++i) {
        if (Contains(corners[i], tap))
          quads[i] = *reinterpret_cast<const Quad<T>*>(data + corners[i].offset + tap.offset);
      }
      return;
    }
    RELITE_UNROLL
    for (int lane = 0; lane < 4; ++lane) {
      const Point tap = ElementAt(k + lane);
      RELITE_UNROLL
      for (int i = 0; i < kRows; ++i) {
        if (k + lane < depth && Contains(corners[i], tap))
          quads[i].lanes[lane] = data[corners[i].offset + tap.offset];
      }
    }
  }

  uint32_t rows, depth;
  Divisor channels;
  PatchAxis y, x;
  int64_t image_step;
  Lanes lanes;  // Along the channels. Packed only if no quad straddles two pixels.
};

// A matrix that is read or written in quads along its lines.
template <typename T>
struct Lines {
  void Bind(T* first) {
    data = first;
    lanes = lanes.At(first, sizeof(T));
  }
  RELITE_DEVICE T* At(int64_t start, int64_t line, int64_t index) const {
    return data + start + line * line_step + index * lanes.step;
  }

  T* data;
  int64_t line_step;
  Lanes lanes;
};

enum ProductOperand { kOutput, kLeft, kRight, kBias, kResidual, kProductOperands };

template <typename T>
struct Product {
  using Batch = Loops<kProductOperands>::Place;

  // Zeros lie outside the matrix.
  RELITE_DEVICE Quad<T> LoadRight(const Batch& batch, uint32_t column, uint32_t k) const {
    return right.lanes.Load(right.At(batch.offsets[kRight], column, k),
                            column < columns ? LanesBelow(k, patches.depth) : 0);
  }

  // Stores activation(sum + bias + residual) for `count` columns of rows that lie `row_step` apart,
  // as far as there are rows.
  template <int kRows>
  RELITE_DEVICE void Finish(Quad<float> (&sums)[kRows], const Batch& batch, uint32_t first_row,
                            uint32_t row_step, uint32_t column, int count) const {
    if (bias.data != nullptr) {
      const Quad<T> term = bias.lanes.Load(bias.At(batch.offsets[kBias], 0, column), count);
      RELITE_UNROLL
      for (int i = 0; i < kRows; ++i) AddTo(sums[i], ToFloats(term));
    }
    if (residual.data != nullptr) {
      Quad<T> terms[kRows];
      RELITE_UNROLL
      for (int i = 0; i < kRows; ++i) {
        const uint32_t row = first_row + i * row_step;
        terms[i] = residual.lanes.Load(residual.At(batch.offsets[kResidual], row, column),
                                       row < patches.rows ? count : 0);
      }
      RELITE_UNROLL
      for (int i = 0; i < kRows; ++i) AddTo(sums[i], ToFloats(terms[i]));
    }
    // The rows move up through sums[0], so that the activations' long code is there only once.
    RELITE_NO_UNROLL
    for (uint32_t done = 0, row = first_row; done < kRows && row < patches.rows;
         ++done, row += row_step) {
      RELITE_UNROLL
      for (int lane = 0; lane < 4; ++lane) sums[0].lanes[lane] = activate(sums[0].lanes[lane]);
      output.lanes.Store(FromFloats<T>(sums[0]), output.At(batch.offsets[kOutput], row, column),
                         count);
      RELITE_UNROLL
      for (int i = 0; i + 1 < kRows; ++i) sums[i] = sums[i + 1];
    }
  }

  RELITE_DEVICE void Finish(const Quad<float>& sum, const Batch& batch, uint32_t row,
                            uint32_t column, int count) const {
    Quad<float> sums[1] = {sum};
    Finish(sums, batch, row, 0, column, count);
  }

  Patches patches;
  uint32_t columns;
  const T* left;
  Lines<const T> right;  // A line for each column.
  Lines<const T> bias, residual;
  Lines<T> output;
  Activate activate;
  Loops<kProductOperands> batches;  // Or a convolution's groups.
};

}  // namespace relite::cuda
