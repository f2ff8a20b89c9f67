// Samples float32 or 8-bit images at positions that differ from pixel to pixel.
#pragma once

#include "dnn/core/isa.h"
#include "dnn/ops/sampling.h"

namespace relite::cpu {

// One thread's, for a run of output pixels. A list for each tap holds `pitch` entries.
struct alignas(kAlignment) WarpScratch {
  static constexpr int kMostPixels = 256;
  static constexpr int kEntries = 4 * kMostPixels;

  static int Pitch(const Sampling& sampling) {
    return kEntries / std::max(sampling.taps() * sampling.taps(), 4);
  }

  // By axis.
  int32_t wholes[2][kMostPixels];
  float fractions[2][kMostPixels];
  int32_t places[2][kEntries / 2];  // In elements, or INT32_MIN for the border's value.
  float weights[2][kEntries / 2];

  int32_t offsets[kEntries];
  int32_t outside[kEntries];  // Negative for the border's value.
  float table_weights[kEntries];
  uint32_t pairs[2 * kMostPixels];
  uint32_t picked[kEntries];
  float sums[kMostPixels];
  uint8_t bytes[kMostPixels];
};

// Strides are in elements, and those of the input are not negative.
struct WarpImages {
  Sampling sampling;
  DType to;
  int64_t channels;
  std::array<int32_t, 2> in_strides;  // By axis.
  int64_t in_channel_stride, out_pixel_stride, out_channel_stride;
  std::vector<float> table;
};

// Up to a pitch of pixels in one row of the output.
struct WarpRun {
  const std::byte* image;
  int64_t readable;    // Elements, from `image` to the end of its tensor.
  const float* given;  // The image's matrix or map.
  int32_t row, first, count;
  bool has_same_columns;  // As the run before it.
  std::byte* out;
};

using WarpKernel = void (*)(const WarpImages& images, const WarpRun& run, WarpScratch& scratch);

WarpKernel WarpKernelFor(Isa isa);

}  // namespace relite::cpu
