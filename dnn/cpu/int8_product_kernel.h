// The inner loops of products of 8-bit codes.
//
// Both factors come in words of 32 bits, whose cells are multiplied in pairs and summed into one
// lane: four bytes with VNNI, and otherwise two int16, which unlike pairs of bytes cannot saturate.
// The left factor's cells are unsigned, so signed codes have their top bit flipped.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "dnn/core/dtype.h"
#include "dnn/cpu/finish.h"
#include "dnn/ops/window.h"

namespace relite::cpu {

// What becomes of the sums. Each array has an entry per column, and is padded to whole vectors.
struct Int8Epilogue {
  const int32_t* start;       // What the sums start from.
  const int32_t* row_factor;  // If not null, each sum gains this times its row's sum of cells.
  const float* multiplier;
  const float* addend;  // May be null.
  Finish finish;
  DType type;
  int32_t zero_point;
  float y_scale;  // See QuantizedConv. Only the depthwise kernels apply it in registers.

  // The plain case is finished in registers: codes without a row factor or an addend, from
  // multipliers too small to leave int32. Any other is a second pass over each tile.
  bool is_plain;
  uint8_t low, high;  // The activation's bounds, as unsigned codes.
};

// Consecutive tiles of one height, against one panel of the right factor.
struct Int8Tiles {
  int64_t count;
  const uint8_t* const* rows;
  const int32_t* row_sums;
  std::span<const int64_t> offsets;  // Of each word from its row's start, in bytes.
  const int32_t* panel;              // [word][the panel's width], aligned.
  int64_t first_column;              // In the epilogue's arrays.
  int64_t columns;                   // How many of the panel's are real.
  const Int8Epilogue* epilogue;
  std::byte* out;
  int64_t out_stride;  // In bytes.

  // Each word prefetches this address into L2 and moves it on.
  uintptr_t prefetch;
  int64_t prefetch_step;
};

// A line of pixels, to be written as dense cells between two runs of padding.
struct Int8Line {
  const uint8_t* codes;
  int64_t pixels, channels;
  int64_t pixel_stride, channel_stride;
  int64_t cells_before, cells_after;
  uint8_t flip;
  uint8_t padding;  // As a cell.
};

// A depthwise convolution of one image. Its panels are four vectors wide, with their columns in
// the order of ScatteredColumn.
struct Int8Depthwise {
  static constexpr int64_t kMostTaps = 256;

  WindowAxis y, x;
  int64_t channels;
  int64_t in_stride, out_stride;  // Between pixels, in bytes.
  uint8_t flip;
  const uint8_t* padding;  // One pixel of the zero point.
  const int32_t* panels;
  const Int8Epilogue* epilogue;
};

// Interleaving vectors of bytes gives vector `v` the lanes 4v to 4v + 3 of each run of 16, and
// narrowing puts them back.
constexpr int64_t ScatteredColumn(int64_t column, int64_t lanes) {
  const int64_t within = column % (4 * lanes);
  return column - within + within % 16 / 4 * lanes + within / 16 * 4 + within % 4;
}

struct Int8Kernels {
  static constexpr int kMostVectors = 4;
  static constexpr int kMostRows = 8;

  // Leaves `rows`, `row_sums`, `out` and `prefetch` ready for the next tiles.
  using TileKernel = void (*)(Int8Tiles&);
  using LineKernel = void (*)(const Int8Depthwise&, const uint8_t* image, int64_t line,
                              std::byte* out);

  // AVX-512 without VNNI gets those of AVX2.
  static const Int8Kernels& For(Isa isa);

  int64_t cell_bytes() const { return 4 / cells_per_word; }

  int64_t lanes;
  int64_t cells_per_word;
  int64_t widest_panel;  // In vectors.
  // By a panel's vectors minus one, and then by rows minus one.
  std::array<int64_t, kMostVectors> tallest_tile;
  std::array<std::array<TileKernel, kMostRows>, kMostVectors> tiles;

  void (*stage)(const Int8Line&, uint8_t* cells);
  // The words hold the taps in row-major order.
  LineKernel depthwise;
  // May be null. It takes a plain epilogue, and 3x3 taps that are adjacent in x and move by 1 or 2.
  // Each word holds a column of them.
  LineKernel depthwise_3x3;
};

}  // namespace relite::cpu
