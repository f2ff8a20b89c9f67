// What the rewrite of Dequantize and Quantize asks about the nodes between them.
#pragma once

#include <optional>

#include "lite/passes/rewriter.h"

namespace relite {

// What the 8-bit codes of a tensor mean.
struct Coding {
  // Of a Quantize or Dequantize in float32 with one constant zero point and positive scale.
  static std::optional<Coding> Of(const Graph& graph, const Node* node);

  Tensor Encode(const Tensor& real) const;
  Tensor Decode(const Tensor& codes) const;

  Tensor scale;       // Both have no axes.
  Tensor zero_point;  // It has the codes' type.
};

// Codes that the graph has.
struct Coded {
  // Those that a Dequantize turns into `real`.
  static std::optional<Coded> Behind(const Wiring& wiring, ValueId real);

  ValueId codes;
  Coding coding;
};

// A constant, or what Dequantize makes of constants.
Tensor ConstantOf(const Wiring& wiring, ValueId id);

// The integer form of a Conv or MatMul of dequantized codes and dequantized constant weights, plus
// `bias` if that is a value. It gives codes, or float32 without a coding.
std::optional<Patch> IntegerProductOf(const Wiring& wiring, const Node& product, ValueId bias,
                                      const std::optional<Coding>& coding);

}  // namespace relite
