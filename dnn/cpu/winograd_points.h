// Winograd's method evaluates a filter and a stretch of the input as polynomials, at a few points.
#pragma once

#include <array>
#include <cmath>
#include <span>

namespace relite::cpu {

// With six points, those besides 0 and infinity are plus and minus these two. They give less
// rounding error than the customary 1 and 2.
inline constexpr double kWinogradNear = 0.70710678118654752;
inline constexpr double kWinogradFar = 1.41421356237309505;

// What a tap of a filter contributes to a point, of 4 or 6, of which infinity is the last: the
// point's power, divided by the product of its distances from the other finite points.
inline float WinogradWeight(int64_t points, int64_t point, int64_t taps, int64_t tap) {
  if (point == points - 1) return tap == taps - 1 ? 1 : 0;
  static constexpr std::array<double, 3> kFew = {0, 1, -1};
  static constexpr std::array<double, 5> kMany = {0, kWinogradNear, -kWinogradNear, kWinogradFar,
                                                  -kWinogradFar};
  const std::span<const double> finite = points == 4 ? std::span<const double>(kFew) : kMany;
  const double p = finite[point];
  double divisor = 1;
  for (const double q : finite) divisor *= q != p ? p - q : 1;
  return static_cast<float>(std::pow(p, tap) / divisor);
}

}  // namespace relite::cpu
