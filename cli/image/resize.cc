#include "cli/image/resize.h"

#include <algorithm>
#include <cmath>

namespace relite::cli {
namespace {

constexpr double kRadius = 2;  // Of the wider filter.

// The cubic is Catmull-Rom's.
double Weight(Filter filter, double offset) {
  const double x = std::abs(offset);
  if (filter == Filter::kBilinear) return std::max(1 - x, 0.0);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < kRadius ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

// The weights of consecutive source positions in one destination position.
struct Taps {
  int64_t first;
  std::vector<double> weights;
};

std::vector<Taps> PlanAxis(int64_t source, int64_t scaled, int64_t kept, Filter filter) {
  const double step = static_cast<double>(source) / scaled;
  const double widening = std::max(step, 1.0);
  const double margin = std::nearbyint((scaled - kept) / 2.0);  // Ties to even, as in torchvision.
  std::vector<Taps> axis(kept);
  for (int64_t i = 0; i < kept; ++i) {
    const double centre = (margin + i + 0.5) * step;
    const int64_t end = std::min<int64_t>(std::ceil(centre + kRadius * widening), source);
    Taps& taps = axis[i];
    taps.first = std::max<int64_t>(std::floor(centre - kRadius * widening), 0);
    double total = 0;
    for (int64_t at = taps.first; at < end; ++at) {
      total += taps.weights.emplace_back(Weight(filter, (at + 0.5 - centre) / widening));
    }
    for (double& weight : taps.weights) weight /= total;
  }
  return axis;
}

}  // namespace

Image Resize(const Image& image, Size scaled, Size kept, Filter filter) {
  Image resized(kept.height, kept.width);
  const std::vector<Taps> rows = PlanAxis(image.height, scaled.height, kept.height, filter);
  const std::vector<Taps> columns = PlanAxis(image.width, scaled.width, kept.width, filter);
  std::vector<double> blend(image.width * Image::kChannels);
  for (int64_t y = 0; y < kept.height; ++y) {
    std::ranges::fill(blend, 0);
    for (size_t tap = 0; tap < rows[y].weights.size(); ++tap) {
      const uint16_t* source = image.Pixel(rows[y].first + tap, 0);
      for (size_t i = 0; i < blend.size(); ++i) blend[i] += rows[y].weights[tap] * source[i];
    }
    for (int64_t x = 0; x < kept.width; ++x) {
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
