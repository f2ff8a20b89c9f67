// Inner loops that round to float16 as NearestHalf does.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "dnn/core/isa.h"

namespace relite::cpu {

// Sums of products, each taken from its first term to its last.
struct HalfTile {
  static constexpr int kRows = 6;

  std::array<const float*, kRows> rows;  // All are read, whatever `row_count` is.
  std::span<const int64_t> terms;        // Where each term lies, from the start of a row.
  const float* weights;                  // For each term, one for each column of a full tile.
  const float* divisors;                 // Null, or one for each row.
  _Float16* out;
  int64_t out_stride;
  int64_t row_count;
  int64_t columns;
  bool rounds_sums;
  // Each column reads the value after its neighbour's, in whole vectors, and not the same one.
  bool columns_advance;
};

// Sums over `count` lines of `columns` values, by halving.
struct HalfLines {
  const _Float16* x;
  int64_t count;
  int64_t stride;
  int64_t columns;
  float divisor;
  bool rounds_sums;
  _Float16* out;
};

// The four pixels that a linear resize blends, in row-major order.
struct HalfBlend {
  std::array<const _Float16*, 4> pixels;
  std::array<float, 2> row_weights, column_weights;
  int64_t channels;
  _Float16* out;
};

struct HalfKernels {
  static HalfKernels For(Isa isa);

  int64_t tile_columns;
  void (*widen)(const _Float16* from, int64_t count, float* to);
  void (*round)(const float* from, int64_t count, _Float16* to);
  void (*sum_products)(const HalfTile&);
  void (*sum_lines)(const HalfLines&);
  void (*blend)(const HalfBlend&);
};

}  // namespace relite::cpu
