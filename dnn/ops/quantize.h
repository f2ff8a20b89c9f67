// Between real numbers and integer codes: real = (code - zero_point) * scale.
//
// The last bit of a scaled value can decide its code, so each quantized operator states where it
// rounds, and every algorithm has to give the same codes. A value becomes a code by rounding to the
// nearest, ties to even, and saturating; NaN becomes the lowest code. A zero point has the type of
// its codes, and is 0 if left out.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// Which scale and zero point an element has. A single one serves the whole tensor. Otherwise they
// are vectors along `axis`, or, with a `block_size`, have the tensor's shape but for one entry per
// block along that axis.
struct Granularity {
  int64_t axis = 1;
  int64_t block_size = 0;

  void Reflect(auto& visit) {
    visit("axis", axis);
    visit("block_size", block_size);
  }
};

// round(x / scale) + zero_point. Inputs: x, the scale, and optionally the zero point.
struct Quantize {
  static constexpr std::string_view kName = "Quantize";
  static constexpr Arity kInputs = {2, 3};

  DType to = DType::kU8;
  Granularity granularity;
  DType precision = DType::kF32;  // Of the division and its operands.
  bool halves_away = false;       // From zero, as in MegEngine, instead of to even.

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands) const { return TensorType::Unranked(to); }

  void Reflect(auto& visit) {
    visit("to", to);
    granularity.Reflect(visit);
    visit("precision", precision);
    visit("halves_away", halves_away);
  }
};

// (x - zero_point) * scale, with an exact difference and a float32 product. Inputs as for Quantize.
struct Dequantize {
  static constexpr std::string_view kName = "Dequantize";
  static constexpr Arity kInputs = {2, 3};

  DType to = DType::kF32;
  Granularity granularity;

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands) const { return TensorType::Unranked(to); }

  void Reflect(auto& visit) {
    visit("to", to);
    granularity.Reflect(visit);
  }
};

// The scale and the zero point that spread the uint8 codes over a float32 input's range, widened to
// hold 0. NaN is skipped, and a range of nothing but 0 has the scale 1.
struct FitQuantization {
  static constexpr std::string_view kName = "FitQuantization";
  static constexpr Arity kInputs = {1, 1};

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const { return Infer(inputs); }
};

// Checks that several quantized operators make. An operand that is left out passes them.
void RequireByteCodes(const Operand& codes);
void RequireType(Operands inputs, int index, std::string_view role, DType dtype);

}  // namespace relite
