// The register tiles under every matrix product and dense convolution.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "dnn/cpu/finish.h"

namespace relite::cpu {

// A row of the left factor is a list of contiguous segments, at the same offsets from every row's
// start. A convolution has one for each row or tap of its window.
struct Segment {
  int64_t offset;
  int64_t length;
};

// Consecutive tiles of one height, against one panel of the right factor.
struct Tiles {
  int64_t count;
  const float* const* rows;
  std::span<const Segment> segments;
  const float* panel;  // [depth / depth_step][the panel's width][depth_step], aligned.
  int64_t columns;     // How many of the panel's are real.

  const float* bias;      // What the sums start from. May be null.
  const float* residual;  // May be null, and may be `out`.
  int64_t residual_stride;
  float* out;
  int64_t out_stride;
  const Finish* finish;

  // Each step of depth prefetches this address into L2 and moves it on.
  const char* prefetch;
  int64_t prefetch_step;
};

struct GemmKernels {
  static constexpr int kMostVectors = 5;
  static constexpr int kMostRows = 8;

  // Leaves `rows`, `residual`, `out` and `prefetch` ready for the next tiles.
  using Kernel = void (*)(Tiles&);

  static const GemmKernels& For(Isa isa);

  // Kernels whose vectors hold two steps of depth for half as many columns, which wastes fewer
  // lanes on a narrow factor. Every segment's length must be even. Null where vectors are short
  // anyway.
  static const GemmKernels* Paired(Isa isa);

  int64_t lanes;  // The columns in a vector.
  int64_t depth_step;
  int64_t widest_panel;  // In vectors.
  // By a panel's vectors minus one, and then by rows minus one.
  std::array<int64_t, kMostVectors> tallest_tile;
  std::array<std::array<Kernel, kMostRows>, kMostVectors> kernels;
};

}  // namespace relite::cpu
