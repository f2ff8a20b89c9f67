// Operators that lay a tensor's elements out anew, by a rule that depends only on their places.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// Inputs: x, a vector of what to add before each axis and then after each, and optionally the one
// element that kConstant fills in (by default 0) and a vector of the axes (by default all).
// Negative amounts remove elements, before anything is added.
struct Pad {
  static constexpr std::string_view kName = "Pad";
  static constexpr Arity kInputs = {2, 4};
  static constexpr uint32_t kValueInputs = 0b1010;
  static constexpr int kAmountsInput = 1, kFillInput = 2, kAxesInput = 3;

  // kReflect does not repeat the element at the edge.
  enum class Mode { kConstant, kReflect, kEdge, kWrap };
  struct Amounts {
    Dims begin, end;  // For every axis of x.
  };

  Mode mode = Mode::kConstant;

  // Needs the values of the amounts and the axes.
  static Amounts AmountsOf(Operands inputs);
  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("mode", mode); }
};

constexpr auto EnumNames(Pad::Mode) {
  return std::to_array<std::string_view>({"constant", "reflect", "edge", "wrap"});
}

// Inputs: x, and a vector of how often to repeat it along each axis.
struct Tile {
  static constexpr std::string_view kName = "Tile";
  static constexpr Arity kInputs = {2, 2};
  static constexpr uint32_t kValueInputs = 0b10;

  TensorType Infer(Operands inputs) const;
};

// Spreads the channels of x (N, C, H, W) over squares of `block` pixels a side, or the reverse.
struct PixelShuffle {
  static constexpr std::string_view kName = "PixelShuffle";
  static constexpr Arity kInputs = {1, 1};

  int64_t block = 1;
  bool to_depth = false;
  // Whether the channels that make one square are neighbours, or else spread evenly over all.
  bool adjacent_channels = false;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("block", block);
    visit("to_depth", to_depth);
    visit("adjacent_channels", adjacent_channels);
  }
};

}  // namespace relite
