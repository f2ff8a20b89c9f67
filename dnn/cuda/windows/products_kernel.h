// Two ways to compute a batch of matrix products whose factors are gathered from tensors.
//
// Each result is a sum over steps, such as a window's taps, of the dot product of two lines of
// `length` elements, such as two pixels' channels. A Product describes that with
//   Element, and a member `shape`
//   Batch BatchAt(int64_t batch)                       whose member `steps` is their number
//   Line<Element> Left(const Batch&, int row, int step)
//   Line<Element> Right(const Batch&, int column, int step)
//   void Store(const Batch&, int row, int column, float sum)
#pragma once

#include "dnn/cuda/kernels/loops.h"
#include "dnn/cuda/kernels/quad.h"

namespace relite::cuda {

struct ProductShape {
  int64_t batches, rows, columns, length;
};

template <typename T>
struct Line {
  const T* first;  // Null for a line of zeros.
  int64_t stride;
};

// A thread for every result.
template <typename Product>
struct DirectProducts {
  static constexpr uint32_t kMostThreads = 256;

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < results; item += thread.GlobalCount()) {
      int64_t rest = item;
      const auto column = static_cast<int>(columns.Peel(rest));
      const auto batch = product.BatchAt(batches.Peel(rest));
      const auto row = static_cast<int>(rest);
      float sum = 0;
      for (int step = 0; step < batch.steps; ++step) {
        const auto left = product.Left(batch, row, step);
        if (left.first == nullptr) continue;
        const auto right = product.Right(batch, column, step);
        for (int64_t i = 0; i < product.shape.length; ++i) {
          sum += ToFloat(left.first[i * left.stride]) * ToFloat(right.first[i * right.stride]);
        }
      }
      product.Store(batch, row, column, sum);
    }
  }

  Product product;
  int64_t results;
  Divisor columns, batches;
};

struct ProductTile {
  static constexpr int kSide = 64;
  static constexpr int kDepth = 16;
  static constexpr int kThreads = kSide * kSide / 16;  // Each has four by four results.
  static constexpr int kLoaders = kThreads / kSide;    // Threads that fetch one line.

  // Every thread fetches its share of the line that it was given.
  template <typename T>
  RELITE_DEVICE void Fetch(const Line<T>& line, int64_t from, int64_t length, int thread) {
    const int place = thread / kLoaders;
    RELITE_UNROLL
    for (int turn = 0; turn < kDepth / kLoaders; ++turn) {
      const int i = turn * kLoaders + thread % kLoaders;
      const bool exists = line.first != nullptr && from + i < length;
      quads[i][place / 4].lanes[place % 4] =
          exists ? ToFloat(line.first[(from + i) * line.stride]) : 0;
    }
  }

  // Two spare quads put a warp's stores into 32 different banks.
  Quad<float> quads[kDepth][kSide / 4 + 2];
};

// A block for every tile of results. The grid's axes are the rows, the columns and the batches.
template <typename Product>
struct TiledProducts {
  static constexpr uint32_t kMostThreads = ProductTile::kThreads;

  struct Shared {
    ProductTile left, right;
  };

  RELITE_DEVICE void operator()(const Thread& thread, Shared& shared) const {
    using Factor = Line<typename Product::Element>;
    constexpr int kSide = ProductTile::kSide;
    const ProductShape& shape = product.shape;
    const auto batch = product.BatchAt(thread.block_z);
    const auto index = static_cast<int>(thread.index);
    const int first_row = static_cast<int>(thread.block_x) * kSide;
    const int first_column = static_cast<int>(thread.block_y) * kSide;
    const int fetched_row = first_row + index / ProductTile::kLoaders;
    const int fetched_column = first_column + index / ProductTile::kLoaders;
    const int row_quad = index / (kSide / 4);
    const int column_quad = index % (kSide / 4);

    float sums[4][4] = {};
    for (int step = 0; step < batch.steps; ++step) {
      const Factor left =
          fetched_row < shape.rows ? product.Left(batch, fetched_row, step) : Factor{};
      const Factor right =
          fetched_column < shape.columns ? product.Right(batch, fetched_column, step) : Factor{};
      for (int64_t from = 0; from < shape.length; from += ProductTile::kDepth) {
        shared.left.Fetch(left, from, shape.length, index);
        shared.right.Fetch(right, from, shape.length, index);
        SyncBlock();
        RELITE_UNROLL
        for (int i = 0; i < ProductTile::kDepth; ++i) {
          AddOuterProduct(sums, shared.left.quads[i][row_quad], shared.right.quads[i][column_quad]);
        }
        SyncBlock();
      }
    }
    Store(batch, first_row + 4 * row_quad, first_column + 4 * column_quad, sums);
  }

  static RELITE_DEVICE void AddOuterProduct(float (&sums)[4][4], Quad<float> left,
                                            Quad<float> right) {
    RELITE_UNROLL
    for (int i = 0; i < 4; ++i) {
      RELITE_UNROLL
      for (int j = 0; j < 4; ++j) sums[i][j] += left.lanes[i] * right.lanes[j];
    }
  }

  // The copy lets this loop stay rolled, with one instance of the product's Store, while `sums`
  // stays in registers.
  template <typename Batch>
  RELITE_DEVICE void Store(const Batch& batch, int row, int column,
                           const float (&sums)[4][4]) const {
    float spilled[16];
    RELITE_UNROLL
    for (int i = 0; i < 16; ++i) spilled[i] = sums[i / 4][i % 4];
    RELITE_NO_UNROLL
    for (int i = 0; i < 16; ++i) {
      if (row + i / 4 < product.shape.rows && column + i % 4 < product.shape.columns) {
        product.Store(batch, row + i / 4, column + i % 4, spilled[i]);
      }
    }
  }

  Product product;
};

}  // namespace relite::cuda
