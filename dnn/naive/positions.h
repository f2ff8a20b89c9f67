// Positions in an image that come from data, and can be anything.
#pragma once

#include <algorithm>
#include <cmath>

#include "dnn/core/dtype.h"

namespace relite::naive {

inline constexpr int64_t kOutside = -1;

// A position that converts safely to an integer. The bound lies outside any image.
inline double Bounded(double position) {
  constexpr double kFar = 0x1p40;
  return std::isnan(position) ? -kFar : std::clamp(position, -kFar, kFar);
}

// Where a position decides between whole pixels, each step rounds as the model's arithmetic does.
struct Precision {
  DType dtype;
  double operator()(double value) const {
    return dtype == DType::kF64 ? value : static_cast<float>(value);
  }
};

}  // namespace relite::naive
