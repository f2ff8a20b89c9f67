// Pictures in memory.
#pragma once

#include <cstdint>
#include <vector>

#include "cli/text.h"

namespace relite::cli {

struct Image {
  static constexpr int64_t kChannels = 3;
  static constexpr uint16_t kWhite = 0xFFFF;
  // More than any camera has, and 1.5 GB in memory. A small file can claim far more.
  static constexpr int64_t kMaxPixels = int64_t{1} << 28;

  static void RequireSize(int64_t height, int64_t width) {
    if (height < 1 || width < 1 || height > kMaxPixels / width) {
      Fail("an image of {}x{} is outside the limit of 1 to {} pixels", width, height, kMaxPixels);
    }
  }

  Image(int64_t height, int64_t width) : height(height), width(width) {
    RequireSize(height, width);
    samples.resize(height * width * kChannels);
  }

  uint16_t* Pixel(int64_t y, int64_t x) { return &samples[(y * width + x) * kChannels]; }
  const uint16_t* Pixel(int64_t y, int64_t x) const {
    return &samples[(y * width + x) * kChannels];
  }

  int64_t height;
  int64_t width;
  std::vector<uint16_t> samples;  // Rows of red, green, blue.
};

}  // namespace relite::cli
