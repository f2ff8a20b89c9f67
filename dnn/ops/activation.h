// A function of one element that an operator applies to its result as it stores it.
#pragma once

#include <array>
#include <string_view>

namespace relite {

struct Activation {
  // Only kNone and kRelu apply to integers. NaN passes through all of them.
  enum class Kind {
    kNone,
    kRelu,
    kClamp,      // min(max(x, alpha), beta)
    kLeakyRelu,  // x, or alpha * x below 0
    kSigmoid,
    kSilu,         // x * sigmoid(x)
    kHardSigmoid,  // alpha * x + beta, clamped to [0, 1]
    kHardSwish,    // x * hard_sigmoid(x), with the same alpha and beta
    kTanh,
    kGelu,      // The exact form, with erf.
    kGeluTanh,  // x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))
  };

  Kind kind = Kind::kNone;
  float alpha = 0;
  float beta = 0;

  explicit operator bool() const { return kind != Kind::kNone; }
  bool operator==(const Activation&) const = default;

  void Reflect(auto& visit) {
    visit("activation", kind);
    visit("alpha", alpha);
    visit("beta", beta);
  }
};

constexpr auto EnumNames(Activation::Kind) {
  return std::to_array<std::string_view>({"none", "relu", "clamp", "leaky_relu", "sigmoid", "silu",
                                          "hard_sigmoid", "hard_swish", "tanh", "gelu",
                                          "gelu_tanh"});
}

}  // namespace relite
