// The rarer element-wise functions, which Elemwise and its fast kernels leave out.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// The inputs x, y, z broadcast and share one type, which is the output's. Integers wrap around.
struct SpecialFunction {
  static constexpr std::string_view kName = "SpecialFunction";
  static constexpr Arity kInputs = {1, 3};

  // Modes are grouped by their number of inputs, and then by their types.
  enum class Mode {
    kErfc,  // From here to kHardSigmoidGrad, of floats.
    kErfInverse,
    kErfcInverse,

    kAtan2,      // Of the ordinate x and the abscissa y.
    kLogSumExp,  // log(exp(x) + exp(y))
    // These are y times the function's derivative at x.
    kFastTanhGrad,  // Of x * (27 + x^2) / (27 + 9 * x^2).
    kHardSwishGrad,
    kSiluGrad,
    kGeluGrad,
    kAsinhGrad,
    kAcoshGrad,
    kAtanhGrad,
    kSoftplusGrad,
    kRelu6Grad,
    kHardSigmoidGrad,
    kAbsGrad,      // From here on, of integers too.
    kSigmoidGrad,  // For this and kTanhGrad, x is the function's value.
    kTanhGrad,
    // These two are of int32 and narrower integers. As in MegEngine, kMulHigh of a type's lowest
    // value by itself is the highest one, even where that is 0 * 0.
    kMulHigh,       // x * y / 2^(the type's value bits), with halves rounded up, and saturated.
    kShiftRounded,  // x / 2^y, with halves rounded away from zero. y is clamped to [0, 62].

    kPReluGrad,  // y, or y * z where x is below 0
  };

  Mode mode = Mode::kErfc;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("mode", mode); }
};

constexpr auto EnumNames(SpecialFunction::Mode) {
  return std::to_array<std::string_view>(
      {"erfc",           "erf_inverse",     "erfc_inverse",  "atan2",      "log_sum_exp",
       "fast_tanh_grad", "hard_swish_grad", "silu_grad",     "gelu_grad",  "asinh_grad",
       "acosh_grad",     "atanh_grad",      "softplus_grad", "relu6_grad", "hard_sigmoid_grad",
       "abs_grad",       "sigmoid_grad",    "tanh_grad",     "mul_high",   "shift_rounded",
       "prelu_grad"});
}

}  // namespace relite
