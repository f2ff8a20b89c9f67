// Operators that carry a state along a sequence of T steps, for each of B samples.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// What a recurrent cell applies to a gate.
struct GateFunction {
  enum class Kind {
    kSigmoid,
    kTanh,
    kRelu,
    kAffine,           // alpha * x + beta
    kLeakyRelu,        // x, or alpha * x below 0
    kThresholdedRelu,  // x above alpha, else 0
    kScaledTanh,       // alpha * tanh(beta * x)
    kHardSigmoid,      // alpha * x + beta, clamped to [0, 1]
    kElu,              // x, or alpha * (exp(x) - 1) below 0
    kSoftsign,
    kSoftplus,
  };

  Kind kind = Kind::kTanh;
  float alpha = 0;
  float beta = 0;
};

constexpr auto EnumNames(GateFunction::Kind) {
  return std::to_array<std::string_view>({"sigmoid", "tanh", "relu", "affine", "leaky_relu",
                                          "thresholded_relu", "scaled_tanh", "hard_sigmoid", "elu",
                                          "softsign", "softplus"});
}

// One direction of a recurrent layer with H units and G gates, in ONNX's order: the simple cell has
// one, GRU has update, reset and candidate, and LSTM input, output, forget and candidate. What the
// layer's input adds to the gates does not depend on the state, and is left to a MatMul.
//
// Outputs: every step's hidden state (T, B, H), the last one (B, H), and for LSTM the last cell
// state. Steps past a sample's length give zeros, and so does the last state of a sample of length
// 0.
struct Recurrent {
  static constexpr std::string_view kName = "Recurrent";
  static constexpr Arity kInputs = {2, 7};

  enum Input {
    kProjected,      // (T, B, G * H), with the biases.
    kWeights,        // (G * H, H)
    kLengths,        // (B), integers from 0 to T.
    kInitialHidden,  // (B, H)
    kInitialCell,    // (B, H), for LSTM.
    kPeepholes,      // (3 * H), for LSTM.
    kResetBias,      // (H), for GRU with `linear_before_reset`: the part that is reset.
  };
  enum class Cell { kSimple, kGru, kLstm };

  Cell cell = Cell::kSimple;
  bool reverse = false;
  GateFunction gate = {GateFunction::Kind::kSigmoid};  // Not of the simple cell.
  GateFunction candidate;
  GateFunction output;        // Of LSTM's cell state.
  float clip = 0;             // Bounds the arguments of `gate` and `candidate`, unless it is 0.
  bool input_forget = false;  // LSTM's forget gate is 1 minus its input gate.
  bool linear_before_reset = false;  // GRU resets the state's product instead of the state.

  int64_t GateCount() const { return cell == Cell::kLstm ? 4 : cell == Cell::kGru ? 3 : 1; }
  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const;

  void Reflect(auto& visit) {
    visit("cell", cell);
    visit("reverse", reverse);
    visit("gate", gate.kind);
    visit("gate_alpha", gate.alpha);
    visit("gate_beta", gate.beta);
    visit("candidate", candidate.kind);
    visit("candidate_alpha", candidate.alpha);
    visit("candidate_beta", candidate.beta);
    visit("output", output.kind);
    visit("output_alpha", output.alpha);
    visit("output_beta", output.beta);
    visit("clip", clip);
    visit("input_forget", input_forget);
    visit("linear_before_reset", linear_before_reset);
  }
};

constexpr auto EnumNames(Recurrent::Cell) {
  return std::to_array<std::string_view>({"simple", "gru", "lstm"});
}

// Each of N heads keeps a K by V matrix S. A step scales S's rows by exp(decay), adds the outer
// product of the key and the value, and gives query * S * scale. With a rate, the value is first
// replaced by rate * (value - key * S). Neighbouring query heads share one S.
//
// Outputs: (B, T, query heads, V), and the last S, in the type of the first.
struct LinearAttention {
  static constexpr std::string_view kName = "LinearAttention";
  static constexpr Arity kInputs = {3, 6};

  enum Input {
    kQuery,  // (B, T, a multiple of N, K)
    kKey,    // (B, T, N, K)
    kValue,  // (B, T, N, V)
    kState,  // (B, N, K, V), of any floating-point type.
    kDecay,  // (B, T, N, K or 1)
    kRate,   // (B, T, N or 1)
  };

  float scale = 0;  // 0 stands for 1 / sqrt(K).

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const;
  void Reflect(auto& visit) { visit("scale", scale); }
};

}  // namespace relite
