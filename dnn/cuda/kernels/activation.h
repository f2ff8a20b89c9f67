// The activations of dnn/ops/activation.h.
#pragma once

#include <cmath>

#include "dnn/cuda/kernels/kernel.h"

namespace relite::cuda {

// Unlike fmaxf and fminf, these let NaN win.
RELITE_DEVICE float Larger(float a, float b) { return a > b || a != a ? a : b; }
RELITE_DEVICE float Smaller(float a, float b) { return a < b || a != a ? a : b; }
RELITE_DEVICE float Clamp(float x, float low, float high) { return Smaller(Larger(x, low), high); }

struct Activate {
  // In the order of Activation::Kind.
  enum class Kind {
    kNone,
    kRelu,
    kClamp,
    kLeakyRelu,
    kSigmoid,
    kSilu,
    kHardSigmoid,
    kHardSwish,
    kTanh,
    kGelu,
    kGeluTanh
  };

  template <typename Activation>
  static Activate Of(const Activation& activation) {
    static_assert(static_cast<int>(Activation::Kind::kGeluTanh) ==
                  static_cast<int>(Kind::kGeluTanh));
    return {static_cast<Kind>(activation.kind), activation.alpha, activation.beta};
  }

  RELITE_DEVICE float operator()(float x) const {
    switch (kind) {
      case Kind::kNone:
        return x;
      case Kind::kRelu:
        return Larger(x, 0);
      case Kind::kClamp:
        return Clamp(x, alpha, beta);
      case Kind::kLeakyRelu:
        return x < 0 ? alpha * x : x;
      case Kind::kSigmoid:
        return 1 / (1 + expf(-x));
      case Kind::kSilu:
        return x / (1 + expf(-x));
      case Kind::kHardSigmoid:
        return Clamp(alpha * x + beta, 0, 1);
      case Kind::kHardSwish:
        return x * Clamp(alpha * x + beta, 0, 1);
      case Kind::kTanh:
        return tanhf(x);
      case Kind::kGelu:
        return 0.5f * x * erfcf(x * -0.70710678f);
      case Kind::kGeluTanh:  // (1 + tanh(u)) / 2 is sigmoid(2u).
        return x / (1 + expf(-x * (1.59576912f + 0.0713548163f * x * x)));
    }
    return x;
  }

  Kind kind;
  float alpha;
  float beta;
};

}  // namespace relite::cuda
