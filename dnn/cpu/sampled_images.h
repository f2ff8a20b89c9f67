// Reads the pixels of images at any position, inside or outside.
#pragma once

#include <cmath>

#include "dnn/cpu/common.h"
#include "dnn/cpu/detection_kernel.h"
#include "dnn/cpu/finish.h"

namespace relite::cpu {

// The two pixels along one axis that a sample blends. Either may lie outside.
struct PixelPair {
  static constexpr PixelPair Outside() { return {-2, 0}; }
  // `offset` must be far from the limits of an integer.
  static PixelPair At(int64_t base, float offset) {
    auto whole = static_cast<int64_t>(offset);
    whole -= static_cast<float>(whole) > offset;
    return {base + whole, offset - static_cast<float>(whole)};
  }

  int64_t below;
  float fraction;
};

// A batch of images with zeros all around.
class SampledImages {
 public:
  explicit SampledImages(const Operand& x)
      : shape_(x.shape), strides_(x.strides), zeros_(x.shape[1]) {}

  const Dims& shape() const { return shape_; }
  const float* Image(const float* x, int64_t index) const { return x + index * strides_[0]; }

  const float* Pixel(const float* image, int64_t row, int64_t column) const {
    const bool inside = 0 <= row && row < shape_[2] && 0 <= column && column < shape_[3];
    return inside ? image + row * strides_[2] + column * strides_[3] : zeros_.data();
  }

  Bilinear Sample(const float* image, PixelPair rows, PixelPair columns, float factor) const {
    const float upper = factor * (1 - rows.fraction), lower = factor * rows.fraction;
    const float left = 1 - columns.fraction, right = columns.fraction;
    const auto [row, column] = std::pair(rows.below, columns.below);
    const std::array weights = {upper * left, upper * right, lower * left, lower * right};
    if (0 <= row && row + 1 < shape_[2] && 0 <= column && column + 1 < shape_[3]) {
      const float* first = image + row * strides_[2] + column * strides_[3];
      const float* below = first + strides_[2];
      return {{first, first + strides_[3], below, below + strides_[3]}, weights};
    }
    return {{Pixel(image, row, column), Pixel(image, row, column + 1),
             Pixel(image, row + 1, column), Pixel(image, row + 1, column + 1)},
            weights};
  }

  bool suits_vectors() const { return strides_[1] == 1 && shape_[1] > 1; }

  // DetectionKernels::blend for any strides.
  void BlendScalars(std::span<const Bilinear> samples, bool max, float* out) const {
    for (int64_t channel = 0; channel < shape_[1]; ++channel) {
      float result = max ? -Finish::kInfinity : 0;
      for (const auto& [pixels, weights] : samples) {
        float value = 0;
        for (int i = 0; i < 4; ++i) {
          const bool is_first = channel == 0 || pixels[i] == zeros_.data();
          value += weights[i] * pixels[i][is_first ? 0 : channel * strides_[1]];
        }
        result = !max ? result + value : value > result || std::isnan(value) ? value : result;
      }
      out[channel] = result;
    }
  }

 private:
  Dims shape_, strides_;
  std::vector<float> zeros_;
};

}  // namespace relite::cpu
