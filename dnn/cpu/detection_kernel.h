// Inner loops that sample images, rank scores and compare boxes.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "dnn/core/isa.h"

namespace relite::cpu {

// A weighted sum of four channels-last pixels.
struct Bilinear {
  std::array<const float*, 4> pixels;
  std::array<float, 4> weights;
};

// An element's rank above its position, so that all are distinct and the lowest is the best.
using Entry = int64_t;

struct Ranking {
  bool is_float;  // Else int32.
  // These are xor-ed in, and reverse the order if they are set.
  int32_t rank_flip, position_flip;

  int64_t PositionOf(Entry entry) const { return static_cast<int32_t>(entry) ^ position_flip; }
};

// Boxes with each coordinate in a row of its own.
struct BoxColumns {
  enum Row { kLeft, kTop, kRight, kBottom, kArea, kRows };

  float* operator[](int row) const { return values + row * stride; }

  float* values;
  int64_t stride;
};

struct DetectionKernels {
  // What a kernel may write past the entries that it returns.
  static constexpr int64_t kSpareEntries = 8;
  static constexpr int64_t kCompared = 4;

  static DetectionKernels For(Isa isa);

  // The sum, or the maximum, of one or more samples.
  void (*blend)(std::span<const Bilinear> samples, int64_t channels, bool max, float* out);
  // Adds to each sum the dot product, or the L1 distance, of `pixel` and another. Their number is a
  // multiple of kCompared.
  void (*compare)(const float* pixel, std::span<const float* const> others, int64_t channels,
                  bool distance, float* sums);

  // Stores the entries below `bar` of elements whose positions count from `first`, and returns
  // their number.
  int64_t (*collect)(const Ranking& ranking, std::span<const int32_t> bits, int64_t first,
                     Entry bar, Entry* out);
  // Moves the lower of three or more entries to the front and returns their number, which is
  // neither none nor all. `scratch` is as long as the entries.
  int64_t (*partition)(std::span<Entry> entries, Entry* scratch);
  // Gives the places from `first` to `end` their entries in sorted order. Lower entries come
  // before.
  void (*order)(std::span<Entry> entries, int64_t first, int64_t end, Entry* scratch);

  // Whether one of the first `count` boxes hides the box with these corners.
  bool (*hides)(const BoxColumns& boxes, int64_t count, const float* corners, float overlap);
};

}  // namespace relite::cpu
