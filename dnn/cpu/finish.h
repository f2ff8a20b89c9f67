// An activation in the form that kernels apply it.
#pragma once

#include <cstdint>
#include <limits>

#include "dnn/core/isa.h"
#include "dnn/ops/activation.h"

namespace relite::cpu {

// A kernel clamps its results while they are in registers. Any other activation would multiply
// the kernels' code, so it is a second pass over each tile while that is in the L1 cache.
struct Finish {
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  static Finish Of(const Activation& activation, Isa isa);

  void Revisit(float* tile, int64_t rows, int64_t row_stride, int64_t columns) const {
    if (pass != nullptr) pass(activation, tile, rows, row_stride, columns);
  }

  bool clamps = false;
  float low = -kInfinity;
  float high = kInfinity;
  Activation activation;
  void (*pass)(const Activation&, float*, int64_t, int64_t, int64_t) = nullptr;
};

inline constexpr Finish kNoFinish;

}  // namespace relite::cpu
