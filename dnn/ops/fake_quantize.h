// Rounds floats to the values that codes can stand for, as quantization-aware training does.
#pragma once

#include <cstdint>

#include "dnn/core/op.h"

namespace relite {

// Inputs: x, the scale, and optionally the zero point. They share a floating-point type, and the
// last two broadcast to x. All steps are in float32, and halves round away from zero.
struct FakeQuantize {
  static constexpr std::string_view kName = "FakeQuantize";
  static constexpr Arity kInputs = {2, 3};

  enum class Mode {
    kFakeQuant,  // (clamp(round(x / scale) + zero_point) - zero_point) * scale
    kLsq,        // (round(clamp(x / scale + zero_point)) - zero_point) * scale
    kTqt,        // As kFakeQuant, but the second input is the scale's logarithm to base 2.
  };

  Mode mode = Mode::kFakeQuant;
  int64_t qmin = INT32_MIN;
  int64_t qmax = INT32_MAX;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("mode", mode);
    visit("qmin", qmin);
    visit("qmax", qmax);
  }
};

constexpr auto EnumNames(FakeQuantize::Mode) {
  return std::to_array<std::string_view>({"fake_quant", "lsq", "tqt"});
}

}  // namespace relite
