// Which elements a read between pixels takes, and with what weights.
#pragma once

#include <cstdint>

#include "dnn/ops/resize.h"

namespace relite {

struct Sample {
  int64_t position;
  double weight;
};

// How far a linear or cubic filter reaches to either side.
inline int RadiusOf(Resize::Mode mode) { return mode == Resize::Mode::kLinear ? 1 : 2; }

// The weight of an element at distance `d`, within the radius. `a` is the cubic's coefficient.
inline double WeightAt(Resize::Mode mode, double d, double a = Resize::kUsualCubicCoefficient) {
  if (mode == Resize::Mode::kLinear) return 1 - d;
  return d <= 1 ? (a + 2) * d * d * d - (a + 3) * d * d + 1
                : a * (d * d * d - 5 * d * d + 8 * d - 4);
}

// Whether output `out` takes the extrapolation value.
bool Extrapolates(const Resize& resize, const ResizeAxis& axis, int64_t out);

// What output `out` reads along one axis. Positions lie inside the input, and may repeat.
std::vector<Sample> SamplesOf(const Resize& resize, const ResizeAxis& axis, int64_t out);

}  // namespace relite
