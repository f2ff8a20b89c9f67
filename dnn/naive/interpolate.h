// What the references that read between pixels share.
#pragma once

#include <cstdint>

#include "dnn/ops/resize.h"

namespace relite::naive {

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

}  // namespace relite::naive
