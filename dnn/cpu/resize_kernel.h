// The two steps of a separable resize: along one line of the input, and across such lines.
#pragma once

#include <cstdint>
#include <span>

#include "dnn/core/isa.h"
#include "dnn/ops/sampling.h"

namespace relite::cpu {

// A run of output pixels, each of `channels` contiguous values.
struct ResizeRun {
  int64_t pixels, channels;
  int64_t in_pixels, in_stride;  // Of the whole input line.
  // Tap t of pixel p is at [t * tap_stride + p]. A lone tap is copied, whatever its weight.
  int64_t taps, tap_stride;
  const int32_t* positions;
  const float* weights;
};

// OpenCV's filters on dense channels-last uint8.
struct ByteLines {
  static constexpr int kKeptLines = 8;

  // An input line, the kept lines and their sum, each with room for a vector past its end.
  int64_t in_floats() const { return RoundUp(in_pixels * channels + 4, 16); }
  int64_t out_floats() const { return RoundUp(out_pixels * channels + 4, 16); }
  int64_t scratch_floats() const { return in_floats() + (kKeptLines + 1) * out_floats(); }

  LineSum sum;
  int64_t channels, in_pixels, out_pixels;
  // By axis. Tap t of output o is at [o * taps + t].
  std::array<int64_t, 2> taps;
  std::array<std::vector<int32_t>, 2> positions;
  std::array<std::vector<float>, 2> weights;
};

struct ResizeKernels {
  static ResizeKernels For(Isa isa);

  void (*along)(const ResizeRun& run, const float* line, float* out, int64_t out_stride);
  // The weighted sum of `count` dense results of `along`.
  void (*across)(const ResizeRun& run, const float* const* lines, const float* weights,
                 int64_t count, float* out, int64_t out_stride);
  // Nearest neighbours in lines of one contiguous channel, whose positions rise by 0 or 1. Output
  // line i reads line `lines[i]` of the plane.
  void (*repeat)(const ResizeRun& run, const float* plane, int64_t line_stride,
                 std::span<const int32_t> lines, float* out, int64_t out_stride);
  // Rows from `first` up to but excluding `last` of one image.
  void (*blend_lines)(const ByteLines& lines, const uint8_t* image, int64_t first, int64_t last,
                      uint8_t* out, float* scratch);
};

}  // namespace relite::cpu
