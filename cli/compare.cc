#include "cli/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace relite::cli {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double Distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : kInfinity;
}

}  // namespace

Difference Compare(const Tensor& actual, const Tensor& expected) {
  if (actual.bytes() == expected.bytes()) return {};
  const std::vector<double> got = actual.Values();
  const std::vector<double> wanted = expected.Values();
  if (!IsFloat(expected.dtype())) {
    // By bytes, because a double cannot tell all 64-bit integers apart.
    const std::string_view bytes = actual.bytes();
    const size_t offset = std::ranges::mismatch(bytes, expected.bytes()).in1 - bytes.begin();
    const size_t index = offset / (expected.dtype().bits / 8);
    return {kInfinity, index, got[index], wanted[index]};
  }

  Difference worst;
  double magnitude = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (std::isfinite(wanted[i])) magnitude = std::max(magnitude, std::abs(wanted[i]));
    const double distance = Distance(got[i], wanted[i]);
    if (distance > worst.error) worst = {distance, i, got[i], wanted[i]};
  }
  if (worst.error > 0) worst.error /= magnitude;
  return worst;
}

bool DifferOnlyByRounding(const Tensor& actual, const Tensor& expected) {
  if (TypeText(actual.view()) != TypeText(expected.view()) || IsFloat(expected.dtype()))
    return false;
  const std::vector<double> got = actual.Values();
  const std::vector<double> wanted = expected.Values();
  size_t steps = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (std::abs(got[i] - wanted[i]) > 1) return false;
    steps += got[i] != wanted[i];
  }
  return steps <= 1 || steps * 100 < wanted.size();
}

}  // namespace relite::cli
