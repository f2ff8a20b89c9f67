// Operators that make their elements up: progressions and random numbers.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// The vector start, start + step, ... up to but excluding limit.
// Inputs: start, limit and step, each one number of the result's type.
struct Range {
  static constexpr std::string_view kName = "Range";
  static constexpr Arity kInputs = {3, 3};
  static constexpr uint32_t kValueInputs = 0b111;

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands inputs) const { return Infer(inputs); }
};

// With a seed, every run draws the same numbers. Without one, every run draws others.
struct Seed {
  static constexpr int64_t kNone = -1;

  int64_t value = kNone;  // The low 32 bits count.
};

// Independent draws from a uniform or a normal distribution. Input: the result's shape.
struct RandomFill {
  static constexpr std::string_view kName = "RandomFill";
  static constexpr Arity kInputs = {1, 1};
  static constexpr uint32_t kValueInputs = 0b1;
  static constexpr bool kIsOpaque = true;

  DType dtype = DType::kF32;
  bool normal = false;
  float first = 0;   // The lower bound, or the mean.
  float second = 1;  // The upper bound, or the standard deviation.
  Seed seed;

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands) const { return TensorType::Unranked(dtype); }

  void Reflect(auto& visit) {
    visit("dtype", dtype);
    visit("normal", normal);
    visit("first", first);
    visit("second", second);
    visit("seed", seed.value);
  }
};

// Draws int64 classes (N, samples) from logits (N, classes).
struct Multinomial {
  static constexpr std::string_view kName = "Multinomial";
  static constexpr Arity kInputs = {1, 1};
  static constexpr bool kIsOpaque = true;

  int64_t samples = 1;
  Seed seed;

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands) const { return TensorType::Unranked(DType::kI64); }

  void Reflect(auto& visit) {
    visit("samples", samples);
    visit("seed", seed.value);
  }
};

}  // namespace relite
