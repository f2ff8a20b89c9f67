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

// Evenly spaced float32 numbers. Inputs: the start, the stop and the count, each one number.
struct Linspace {
  static constexpr std::string_view kName = "Linspace";
  static constexpr Arity kInputs = {3, 3};
  static constexpr uint32_t kValueInputs = 0b100;

  bool endpoint = true;  // Whether the stop is the last of them, or would be the next.

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands inputs) const { return Infer(inputs); }
  void Reflect(auto& visit) { visit("endpoint", endpoint); }
};

// A matrix of zeros with ones on a diagonal. Input: its shape, or the one extent of a square.
struct Eye {
  static constexpr std::string_view kName = "Eye";
  static constexpr Arity kInputs = {1, 1};
  static constexpr uint32_t kValueInputs = 0b1;

  int64_t offset = 0;  // Of the columns from the rows.
  DType dtype = DType::kF32;

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands inputs) const { return Infer(inputs); }

  void Reflect(auto& visit) {
    visit("offset", offset);
    visit("dtype", dtype);
  }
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

// One draw for each element of the distribution's parameters, which are the inputs. They broadcast,
// and share a floating-point type with the result.
struct RandomDraw {
  static constexpr std::string_view kName = "RandomDraw";
  static constexpr Arity kInputs = {1, 2};
  static constexpr bool kIsOpaque = true;

  enum class Distribution {
    kExponential,  // Of a rate.
    kPoisson,      // Of a mean.
    kGamma,        // Of a shape and a scale.
    kBeta,         // Of alpha and beta.
  };

  Distribution distribution = Distribution::kExponential;
  Seed seed;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("distribution", distribution);
    visit("seed", seed.value);
  }
};

constexpr auto EnumNames(RandomDraw::Distribution) {
  return std::to_array<std::string_view>({"exponential", "poisson", "gamma", "beta"});
}

// The int64 numbers below a count, which is the input, in random order.
struct Permutation {
  static constexpr std::string_view kName = "Permutation";
  static constexpr Arity kInputs = {1, 1};
  static constexpr uint32_t kValueInputs = 0b1;
  static constexpr bool kIsOpaque = true;

  Seed seed;

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands inputs) const { return Infer(inputs); }
  void Reflect(auto& visit) { visit("seed", seed.value); }
};

// Zeroes elements at random, and divides the others by the probability of being kept.
// Outputs: the result, and a bool mask of those that are kept.
struct Dropout {
  static constexpr std::string_view kName = "Dropout";
  static constexpr Arity kInputs = {1, 1};
  static constexpr bool kIsOpaque = true;

  float probability = 0.5f;  // Of being zeroed.
  Seed seed;

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const { return Infer(inputs); }

  void Reflect(auto& visit) {
    visit("probability", probability);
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
