#include "cli/image/resize.h"

#include <algorithm>
#include <cmath>

namespace relite::cli {
namespace {

constexpr double kRadius = 2;

double CatmullRom(double offset) {
  const double x = std::abs(offset);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < kRadius ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

// The weights of consecutive source positions in one destination position.
struct Taps {
  int64_t first;
  std::vector<double> weights;
};

std::vector<Taps> PlanAxis(int64_t source, int64_t destination) {
  const double step = static_cast<double>(source) / destination;
  const double widening = std::max(step, 1.0);
  std::vector<Taps> axis(destination);
  for (int64_t i = 0; i < destination; ++i) {
    const double centre = (i + 0.5) * step;
    const int64_t end = std::min<int64_t>(std::ceil(centre + kRadius * widening), source);
    Taps& taps = axis[i];
    taps.first = std::max<int64_t>(std::floor(centre - kRadius * widening), 0);
    double total = 0;
    for (int64_t at = taps.first; at < end; ++at) {
      total += taps.weights.emplace_back(CatmullRom((at + 0.5 - centre) / widening));
    }
    for (double& weight : taps.weights) weight /= total;
  }
  return axis;
}

}  // namespace

Image Resize(const Image& image, int64_t height, int64_t width) {
  Image resized(height, width);
  const std::vector<Taps> rows = PlanAxis(image.height, height);
  const std::vector<Taps> columns = PlanAxis(image.width, width);
  std::vector<double> blend(image.width * Image::kChannels);
  for (int64_t y = 0; y < height; ++y) {
    std::ranges::fill(blend, 0);
    for (size_t tap = 0; tap < rows[y].weights.size(); ++tap) {
      const uint16_t* source = image.Pixel(rows[y].first + tap, 0);
      for (size_t i = 0; i < blend.size(); ++i) blend[i] += rows[y].weights[tap] * source[i];
    }
    for (int64_t x = 0; x < width; ++x) {
      for (int64_t c = 0; c < Image::kChannels; ++c) {
        double sum = 0;
        for (size_t tap = 0; tap < columns[x].weights.size(); ++tap) {
          sum += columns[x].weights[tap] * blend[(columns[x].first + tap) * Image::kChannels + c];
        }
        // The filter overshoots at edges.
        resized.Pixel(y, x)[c] = std::lround(std::clamp<double>(sum, 0, Image::kWhite));
      }
    }
  }
  return resized;
}

}  // namespace relite::cli
