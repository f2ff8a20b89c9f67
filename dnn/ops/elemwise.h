// Operators that compute each output element from the inputs' elements at the same place.
#pragma once

#include "dnn/core/op.h"
#include "dnn/ops/activation.h"

namespace relite {

// The inputs x, y, z, w broadcast and share one type, which is the output's unless a mode says
// otherwise. The activation follows the mode, so a lone activation is kIdentity with it.
// Integers wrap around, and a division of one by zero is an error.
struct Elemwise {
  static constexpr std::string_view kName = "Elemwise";
  static constexpr Arity kInputs = {1, 4};

  // Modes are grouped by their number of inputs.
  enum class Mode {
    kIdentity,
    kAbs,
    kNegate,
    kFloor,
    kCeil,
    kRound,  // Halves go to the even neighbour.
    kExp,    // From here to kCos, of floats.
    kLog,
    kSqrt,
    kReciprocal,
    kErf,
    kExpm1,
    kLog1p,
    kSoftplus,  // log(1 + exp(x))
    kAsin,
    kAcos,
    kAtan,
    kSinh,
    kCosh,
    kAsinh,
    kAcosh,
    kAtanh,
    kTan,
    kSin,
    kCos,
    kNot,     // Of bool.
    kBitNot,  // Of integers.

    kAdd,
    kSub,
    kMul,
    kDiv,       // Integers round toward zero.
    kFloorDiv,  // floor(x / y)
    kMod,       // With the sign of y.
    kFmod,      // With the sign of x.
    kPow,
    kMax,  // NaN wins.
    kMin,
    kPRelu,  // x, or x * y below 0
    kLess,   // The comparisons give bool.
    kLessEqual,
    kEqual,
    kAnd,  // Of bool.
    kOr,
    kXor,
    kBitAnd,  // Of integers.
    kBitOr,
    kBitXor,
    kShiftLeft,   // A count that is negative or beyond the width shifts every bit out.
    kShiftRight,  // Keeps the sign.

    kMulAdd,  // x * y + z
    kClip,    // min(max(x, y), z)
    kSelect,  // y where the bool x is true, else z

    kMulAdd4,  // x * y + z * w
  };

  Mode mode = Mode::kIdentity;
  Activation activation;

  constexpr int InputCount() const {
    return 1 + (mode >= Mode::kAdd) + (mode >= Mode::kMulAdd) + (mode >= Mode::kMulAdd4);
  }
  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("mode", mode);
    activation.Reflect(visit);
  }
};

constexpr auto EnumNames(Elemwise::Mode) {
  return std::to_array<std::string_view>(
      {"identity", "abs",  "negate",     "floor",     "ceil",       "round",      "exp",
       "log",      "sqrt", "reciprocal", "erf",       "expm1",      "log1p",      "softplus",
       "asin",     "acos", "atan",       "sinh",      "cosh",       "asinh",      "acosh",
       "atanh",    "tan",  "sin",        "cos",       "not",        "bit_not",    "add",
       "sub",      "mul",  "div",        "floor_div", "mod",        "fmod",       "pow",
       "max",      "min",  "prelu",      "less",      "less_equal", "equal",      "and",
       "or",       "xor",  "bit_and",    "bit_or",    "bit_xor",    "shift_left", "shift_right",
       "mul_add",  "clip", "select",     "mul_add4"});
}

// Several Elemwise operators in a row, in one pass over memory. The inputs broadcast, and share one
// floating-point type with the result. No link compares, selects or is logical.
struct ElemwiseChain {
  static constexpr std::string_view kName = "ElemwiseChain";
  static constexpr int kMostInputs = 6;
  static constexpr int kMostLinks = 6;
  static constexpr Arity kInputs = {1, kMostInputs};
  static constexpr int kPrevious = -1;

  struct Link {
    Elemwise op;
    // For each of the operator's inputs: an input of the chain, or the previous link's result.
    std::array<int, 4> sources;
  };

  std::vector<Link> links;

  TensorType Infer(Operands inputs) const;
};

// Floats become integers by rounding toward zero, with NaN as 0 and the rest saturated to 64 bits.
// Integers wrap around to a narrower type. Anything but zero becomes true.
struct Cast {
  static constexpr std::string_view kName = "Cast";
  static constexpr Arity kInputs = {1, 1};

  DType to = DType::kF32;

  TensorType Infer(Operands inputs) const { return {to, inputs[0].shape}; }
  TensorType InferUnranked(Operands) const { return TensorType::Unranked(to); }
  void Reflect(auto& visit) { visit("to", to); }
};

// The same bits as another type of the same width.
struct BitCast {
  static constexpr std::string_view kName = "BitCast";
  static constexpr Arity kInputs = {1, 1};

  DType to = DType::kF32;

  TensorType Infer(Operands inputs) const { return {InferUnranked(inputs).dtype, inputs[0].shape}; }
  TensorType InferUnranked(Operands inputs) const;
  void Reflect(auto& visit) { visit("to", to); }
};

// The same elements in other memory, and so under other strides.
struct Copy {
  static constexpr std::string_view kName = "Copy";
  static constexpr Arity kInputs = {1, 1};

  TensorType Infer(Operands inputs) const { return inputs[0]; }
};

// scale * (x - mean) / sqrt(variance + epsilon) + bias.
// Inputs: x, then scale, bias, mean and variance, which are shaped to broadcast with it.
struct BatchNorm {
  static constexpr std::string_view kName = "BatchNorm";
  static constexpr Arity kInputs = {5, 5};

  float epsilon = 1e-5f;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("epsilon", epsilon); }
};

}  // namespace relite
