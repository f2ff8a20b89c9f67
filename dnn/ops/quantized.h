// Operators on int8 and uint8 codes. See quantize.h for how a value becomes a code. All arithmetic
// on scales is float32, and rounds where ONNX Runtime's does on x86.
#pragma once

#include "dnn/ops/conv.h"
#include "dnn/ops/matmul.h"
#include "dnn/ops/pool.h"

namespace relite {

// The inputs of an integer product, of which only the factors are required. With
//   sum = bias + the sum of (a - a_zero_point) * (b - b_zero_point), in int32, which wraps around
//   scaled = activation(sum * multiplier + addend), where the product and the sum each round
// the result is
//   sum                            as int32, without a multiplier
//   scaled                         as float32, without y_zero_point
//   round(scaled) + y_zero_point   in y_zero_point's type, otherwise. The activation can only
//   clamp.
struct IntegerProduct {
  static constexpr Arity kInputs = {2, 8};
  enum Input { kA, kB, kAZeroPoint, kBZeroPoint, kBias, kMultiplier, kYZeroPoint, kAddend };

  static TensorType InferUnranked(Operands inputs);
};

// A zero point broadcasts to its factor as that is multiplied, after any transpose. The later
// inputs broadcast to the product.
struct QuantizedMatMul : IntegerProduct {
  static constexpr std::string_view kName = "QuantizedMatMul";

  bool transpose_a = false;
  bool transpose_b = false;
  Activation activation;

  MatMul Real() const { return {transpose_a, transpose_b}; }
  TensorType Infer(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const { return Real().Flops(inputs, outputs); }

  void Reflect(auto& visit) {
    visit("transpose_a", transpose_a);
    visit("transpose_b", transpose_b);
    activation.Reflect(visit);
  }
};

// The factors are the image and the filter. The image has one zero point, which is also what pads
// it. Each later input is a single value or a vector with one per output channel.
struct QuantizedConv : IntegerProduct {
  static constexpr std::string_view kName = "QuantizedConv";

  Window window;
  int64_t groups = 1;
  Activation activation;
  // Unless it is 0, codes are made as in MegEngine: scaled / y_scale rounds halves away from zero.
  float y_scale = 0;

  Conv Real() const { return {window, groups}; }
  TensorType Infer(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const { return Real().Flops(inputs, outputs); }

  void Reflect(auto& visit) {
    window.Reflect(visit);
    visit("groups", groups);
    activation.Reflect(visit);
    visit("y_scale", y_scale);
  }
};

// Inputs: a, its scale and zero point; b, its scale and zero point; the result's scale and zero
// point. The codes broadcast and share one type. The zero points are optional.
struct QuantizedBinary {
  static constexpr std::string_view kName = "QuantizedBinary";
  static constexpr Arity kInputs = {2, 8};
  enum Input { kA, kAScale, kAZeroPoint, kB, kBScale, kBZeroPoint, kYScale, kYZeroPoint };

  enum class Mode {
    // With ra = a_scale / y_scale and rb = b_scale / y_scale:
    // round(fma(a, ra, fma(b, rb, y_zero_point - fma(a_zero_point, ra, b_zero_point * rb))))
    kAdd,
    // round((a - a_zero_point) * (b - b_zero_point) * (a_scale * b_scale / y_scale) + y_zero_point)
    kMul,
    // MegEngine's: Dequantize each, combine them, and Quantize with halves away from zero. Here `a`
    // can also be int32, without a zero point.
    kRealAdd,
    kRealAddRelu,
    kRealMul,
  };

  Mode mode = Mode::kAdd;

  bool is_real() const { return mode >= Mode::kRealAdd; }
  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("mode", mode); }
};

constexpr auto EnumNames(QuantizedBinary::Mode) {
  return std::to_array<std::string_view>({"add", "mul", "real_add", "real_add_relu", "real_mul"});
}

// The mean of each window, or of the whole image if the pool has no size. Inputs: x (N, C, ...),
// its scale and zero point, and the result's. The zero points are optional.
//
// A window that is exactly the image gives, from the exact sum of x - x_zero_point,
//   round(sum * (x_scale / (y_scale * pixels))) + y_zero_point.
// Any other adds its dequantized values in row-major order, and gives
//   round(sum / divisor / y_scale + y_zero_point).
struct QuantizedMeanPool {
  static constexpr std::string_view kName = "QuantizedMeanPool";
  static constexpr Arity kInputs = {2, 5};
  enum Input { kX, kXScale, kXZeroPoint, kYScale, kYZeroPoint };

  Pool pool = {.mode = PoolMode::kMeanSkipPadding};

  bool CoversImage(const Dims& x) const;
  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { pool.Reflect(visit); }
};

// Any function from codes to codes. Inputs: x, and a vector of 256 results, in which a code's bits
// are its position.
struct Lookup {
  static constexpr std::string_view kName = "Lookup";
  static constexpr Arity kInputs = {2, 2};

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands inputs) const { return TensorType::Unranked(inputs[1].dtype); }
};

}  // namespace relite
