// Scaled dot-product attention.
#pragma once

#include <limits>

#include "dnn/core/op.h"

namespace relite {

// softmax(query * transposed key * scale + bias) * value, for S queries and T keys. The leading
// axes broadcast, as they do in the products and the sum that this stands for.
struct Attention {
  static constexpr std::string_view kName = "Attention";
  static constexpr Arity kInputs = {3, 7};

  enum Input {
    kQuery,        // (..., S, D)
    kKey,          // (..., T, D), or (..., D, T) with `key_is_transposed`.
    kValue,        // (..., T, E)
    kBias,         // Broadcasts with (..., S, T). It may hide keys by very low values.
    kMask,         // The same, of bool. Replaces scaled scores by `fill`, before the bias is added.
    kFirstFactor,  // This and the next multiply `scale`, and have one element and any rank.
    kSecondFactor,
  };

  float scale = 1;
  bool key_is_transposed = false;
  bool mask_marks_hidden = false;  // Or else it is true for the scores that stay.
  float fill = -std::numeric_limits<float>::infinity();
  // Weights that would be NaN are 0, such as those of a query from which every key is hidden.
  bool nan_to_zero = false;

  // The key as (..., T, D).
  Operand Key(Operands inputs) const;
  // (..., S, T), with the leading axes of the output.
  Dims ScoreShape(Operands inputs) const;

  TensorType Infer(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const;

  void Reflect(auto& visit) {
    visit("scale", scale);
    visit("key_is_transposed", key_is_transposed);
    visit("mask_marks_hidden", mask_marks_hidden);
    visit("fill", fill);
    visit("nan_to_zero", nan_to_zero);
  }
};

}  // namespace relite
