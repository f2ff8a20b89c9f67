// Products in tiles that pass through shared memory.
#pragma once

#include "dnn/cuda/products/product.h"

namespace relite::cuda {

// A block computes kRows x kColumns results, and each thread kRowsPerThread x 4 of them.
template <int kTileRows, int kTileColumns, int kTileRowsPerThread>
struct Tile {
  static constexpr int kRows = kTileRows;
  static constexpr int kColumns = kTileColumns;
  static constexpr int kRowsPerThread = kTileRowsPerThread;
  static constexpr int kDepth = 32;  // Of one step: a cache line of floats.
};

using SmallTile = Tile<32, 32, 2>;
using MediumTile = Tile<64, 64, 4>;
using LargeTile = Tile<128, 64, 8>;

// Sums over parts of the depth, as [part][batch][row][quad of columns].
struct PartialSums {
  Quad<float>* quads;  // Null if the depth is not split.
  int64_t quads_per_part;
  Divisor quads_per_row, rows;
};

// Block row y takes the y-th part of the depth.
template <typename T, typename Shape>
struct MultiplyTiles {
  static constexpr int kThreadRows = Shape::kRows / Shape::kRowsPerThread;
  static constexpr int kThreadColumns = Shape::kColumns / 4;
  static constexpr uint32_t kMostThreads = kThreadRows * kThreadColumns;
  static constexpr int kStepQuads = Shape::kDepth / 4;
  static constexpr int kLinesPerLoad = kMostThreads / kStepQuads;
  static constexpr int kLeftLoads = Shape::kRows / kLinesPerLoad;
  static constexpr int kRightLoads = Shape::kColumns / kLinesPerLoad;

  // With a spare quad per line, any 8 neighbouring lines start in different banks.
  struct Shared {
    Quad<float> left[Shape::kRows][kStepQuads + 1];
    // Column c is line [c % 4][c / 4], so that neighbouring threads read neighbouring lines.
    Quad<float> right[4][kThreadColumns][kStepQuads + 1];
  };

  // What a thread carries from global to shared memory for one step.
  struct Staged {
    Quad<T> left[kLeftLoads];
    Quad<T> right[kRightLoads];
  };

  static RELITE_DEVICE void Accumulate(const Shared& shared, uint32_t y, uint32_t x,
                                       Quad<float> (&sums)[Shape::kRowsPerThread]) {
    RELITE_UNROLL
    for (int k = 0; k < kStepQuads; ++k) {
      Quad<float> right[4];
      RELITE_UNROLL
      for (int column = 0; column < 4; ++column) right[column] = shared.right[column][x][k];
      RELITE_UNROLL
      for (int row = 0; row < Shape::kRowsPerThread; ++row) {
        const Quad<float> left = shared.left[y + row * kThreadRows][k];
        RELITE_UNROLL
        for (int lane = 0; lane < 4; ++lane) {
          RELITE_UNROLL
          for (int column = 0; column < 4; ++column)
            sums[row].lanes[column] += left.lanes[lane] * right[column].lanes[lane];
        }
      }
    }
  }

  RELITE_DEVICE void operator()(const Thread& thread, Shared& shared) const {
    const Patches& patches = product.patches;
    uint32_t batch_index = thread.block_x;
    const uint32_t first_column = column_tiles.Peel(batch_index) * Shape::kColumns;
    const uint32_t first_row = row_tiles.Peel(batch_index) * Shape::kRows;
    const auto batch = product.batches.Walk(batch_index);

    // While loading, 8 neighbouring threads share a line.
    const uint32_t line = thread.index / kStepQuads;
    const uint32_t quad = thread.index % kStepQuads;
    Patches::Point corners[kLeftLoads];
    RELITE_UNROLL
    for (int i = 0; i < kLeftLoads; ++i)
      corners[i] = patches.CornerOf(first_row + line + i * kLinesPerLoad);
    Staged staged;
    const auto fetch = [&](uint32_t first_k) {
      const uint32_t k = first_k + 4 * quad;
      patches.Load(product.left + batch.offsets[kLeft], corners, k, staged.left);
      RELITE_UNROLL
      for (int i = 0; i < kRightLoads; ++i)
        staged.right[i] = product.LoadRight(batch, first_column + line + i * kLinesPerLoad, k);
    };

    // While multiplying, half a warp has 2 rows and 8 columns of threads, and so reads each factor
    // from distinct banks.
    const uint32_t x = thread.index / 2 % kThreadColumns;
    const uint32_t y = thread.index / (2 * kThreadColumns) * 2 + thread.index % 2;
    Quad<float> sums[Shape::kRowsPerThread] = {};
    const uint32_t first_k = thread.block_y * part_depth;
    const uint32_t end =
        first_k + part_depth < patches.depth ? first_k + part_depth : patches.depth;
    fetch(first_k);
    RELITE_NO_UNROLL
    for (uint32_t k = first_k; k < end; k += Shape::kDepth) {
      if (k > first_k) SyncBlock();
      RELITE_UNROLL
      for (int i = 0; i < kLeftLoads; ++i)
        shared.left[line + i * kLinesPerLoad][quad] = ToFloats(staged.left[i]);
      RELITE_UNROLL
      for (int i = 0; i < kRightLoads; ++i) {
        const uint32_t column = line + i * kLinesPerLoad;
        shared.right[column % 4][column / 4][quad] = ToFloats(staged.right[i]);
      }
      SyncBlock();
      // The next step's loads are under way during this one's arithmetic.
      if (k + Shape::kDepth < end) fetch(k + Shape::kDepth);
      Accumulate(shared, y, x, sums);
    }

    const uint32_t column = first_column + 4 * x;
    if (column >= product.columns) return;
    if (partial.quads == nullptr) {
      product.Finish(sums, batch, first_row + y, kThreadRows, column,
                     LanesBelow(column, product.columns));
      return;
    }
    Quad<float>* part = partial.quads + thread.block_y * partial.quads_per_part + column / 4;
    RELITE_UNROLL
    for (int i = 0; i < Shape::kRowsPerThread; ++i) {
      const uint32_t row = first_row + y + i * kThreadRows;
      if (row < patches.rows)
        part[(batch_index * partial.rows.value + row) * partial.quads_per_row.value] = sums[i];
    }
  }

  Divisor row_tiles, column_tiles;
  uint32_t part_depth;  // A multiple of the step.
  PartialSums partial;
  Product<T> product;
};

// Adds the parts in their order, so that the result does not depend on which block ran first.
template <typename T>
struct AddParts {
  static constexpr uint32_t kMostThreads = 256;
  static constexpr int kInFlight = 8;

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < partial.quads_per_part;
         item += thread.GlobalCount()) {
      Quad<float> sum = {};
      for (int first = 0; first < parts; first += kInFlight) {
        Quad<float> terms[kInFlight] = {};
        RELITE_UNROLL
        for (int i = 0; i < kInFlight; ++i) {
          if (first + i < parts)
            terms[i] = partial.quads[item + (first + i) * partial.quads_per_part];
        }
        RELITE_UNROLL
        for (int i = 0; i < kInFlight; ++i) AddTo(sum, terms[i]);
      }
      auto batch = static_cast<uint32_t>(item);
      const uint32_t column = 4 * partial.quads_per_row.Peel(batch);
      const uint32_t row = partial.rows.Peel(batch);
      product.Finish(sum, product.batches.Walk(batch), row, column,
                     LanesBelow(column, product.columns));
    }
  }

  int parts;
  PartialSums partial;  // Of fewer than 2^31 quads per part.
  Product<T> product;
};

}  // namespace relite::cuda
