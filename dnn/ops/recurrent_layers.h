// Whole recurrent cells and layers of H units, with their weights as megdnn has them. An LSTM has
// G = 4 gates, in the order input, forget, candidate, output; the other cells have one.
#pragma once

#include "dnn/ops/recipe.h"

namespace relite {

// A simple cell is named after its activation.
enum class CellKind { kIdentity, kRelu, kTanh, kLstm };

constexpr auto EnumNames(CellKind) {
  return std::to_array<std::string_view>({"identity", "relu", "tanh", "lstm"});
}

// One step for B samples. Outputs: the hidden state, and for LSTM the cell state and the gates
// before their activations, (B, 4 * H).
struct RecurrentCell {
  static constexpr std::string_view kName = "RecurrentCell";
  static constexpr Arity kInputs = {6, 7};

  enum Input {
    kX,             // (B, I)
    kInputWeights,  // (G * H, I)
    kInputBias,     // Both biases broadcast to (B, G * H).
    kHidden,        // (B, H)
    kStateWeights,  // (G * H, H)
    kStateBias,
    kCell,  // (B, H), for LSTM.
  };

  CellKind cell = CellKind::kTanh;

  std::vector<TensorType> Infer(Operands inputs) const { return Expand(inputs).ResultTypes(); }
  std::vector<TensorType> InferUnranked(Operands inputs) const;
  Recipe Expand(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const;
  void Reflect(auto& visit) { visit("cell", cell); }
};

// L layers with D directions each, over T steps. Outputs: the top layer's hidden states
// (T, B, D * H), with the forward direction first, and the last states of all layers.
struct RecurrentLayers {
  static constexpr std::string_view kName = "RecurrentLayers";
  static constexpr Arity kInputs = {2, 4};

  enum Input {
    kX,  // (T, B, I)
    // Of any shape. For each layer and direction in turn: RecurrentCell's input weights, its state
    // weights and, with `bias`, its two biases.
    kWeights,
    kHidden,  // (L * D, B, H). Zeros if left out.
    kCell,    // The same, for LSTM.
  };

  CellKind cell = CellKind::kTanh;
  int64_t units = 0;
  int64_t layers = 1;
  bool bidirectional = false;
  bool bias = true;

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const;
  Recipe Expand(Operands inputs) const;  // The weights' shape must be known.
  double Flops(Operands inputs, Operands outputs) const;

  void Reflect(auto& visit) {
    visit("cell", cell);
    visit("units", units);
    visit("layers", layers);
    visit("bidirectional", bidirectional);
    visit("bias", bias);
  }
};

}  // namespace relite
