// The transforms of Winograd's F(m x m, 3 x 3), which turns a tile of m x m outputs into
// (m + 2)^2 independent products over the channels.
#pragma once

#include <array>

#include "dnn/cpu/finish.h"

namespace relite::cpu {

inline constexpr int kLargestWinogradTile = 4;

// The points at which F(4, 3) evaluates, besides 0 and infinity, are plus and minus these two.
// They give less rounding error than the customary 1 and 2.
inline constexpr double kWinogradNear = 0.70710678118654752;
inline constexpr double kWinogradFar = 1.41421356237309505;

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

}  // namespace relite::cpu
