// What the tables of cases have in common.
#pragma once

#include <array>
#include <limits>

#include "dnn/ops/activation.h"
#include "test/dnn/checker.h"
#include "test/support/random.h"

namespace relite::test {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

inline constexpr auto kActivations = std::to_array<Activation>({
    {},
    {Activation::Kind::kRelu},
    {Activation::Kind::kClamp, -0.5f, 2},
    {Activation::Kind::kLeakyRelu, 0.1f},
    {Activation::Kind::kSigmoid},
    {Activation::Kind::kSilu},
    {Activation::Kind::kHardSigmoid, 0.2f, 0.5f},
    {Activation::Kind::kHardSwish, 1.0f / 6, 0.5f},
    {Activation::Kind::kTanh},
    {Activation::Kind::kGelu},
    {Activation::Kind::kGeluTanh},
});

inline Activation AnyActivation(Random& random) {
  return kActivations[random.Int(0, kActivations.size() - 1)];
}

// Overwrites one element.
inline Tensor With(Tensor tensor, int64_t position, float value) {
  tensor.data<float>()[position] = value;
  return tensor;
}

}  // namespace relite::test
