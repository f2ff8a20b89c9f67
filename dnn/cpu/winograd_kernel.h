// The transforms of Winograd's F(m x m, 3 x 3), which turns a tile of m x m outputs into
// (m + 2)^2 independent products over the channels.
#pragma once

#include <array>

#include "dnn/cpu/finish.h"

namespace relite::cpu {

inline constexpr int kLargestWinogradTile = 4;

struct WinogradInputTile {
  // The (m + 2)^2 pixels in row-major order. One outside the image points at zeros.
  std::array<const float*, (kLargestWinogradTile + 2) * (kLargestWinogradTile + 2)> pixels;
  int64_t channels;
  float* points;  // Aligned, with room for whole vectors.
  int64_t point_stride;
};

struct WinogradOutputTile {
  const float* points;
  int64_t point_stride;
  int64_t channels;
  int64_t height, width;  // The part of the tile that lies inside the output.
  int64_t line_pixels;    // The output's width.
  const float* bias;      // May be null.
  const float* residual;  // May be null, and may be `out`.
  int64_t residual_stride;
  float* out;
  int64_t out_stride;
  const Finish* finish;
};

struct WinogradKernels {
  static WinogradKernels For(Isa isa, int tile);  // `tile` is 2 or 4.

  void (*input)(const WinogradInputTile&);
  void (*output)(const WinogradOutputTile&);
};

inline constexpr int kWinogradLinePoints = 6;

// The same down the image only, for tiles of any width. A point's pixels lie side by side.
struct WinogradLineKernels {
  static WinogradLineKernels For(Isa isa, int64_t height);  // `height` is 2, 3 or 4.

  // `points` is aligned, with room for whole vectors.
  void (*input)(const std::array<const float*, kWinogradLinePoints>& lines, int64_t floats,
                float* points, int64_t point_stride);
  void (*output)(const WinogradOutputTile&);
};

}  // namespace relite::cpu
