// Counting of token sequences.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// Inputs, all integers: tokens (..., T), a pool (P, n) of n-grams, and the output column (P) of
// each. The output, float32 (..., columns), says how often they occur in each row of tokens. An
// occurrence skips equally many tokens, up to `most_skipped`, between all its neighbours.
struct CountNgrams {
  static constexpr std::string_view kName = "CountNgrams";
  static constexpr Arity kInputs = {3, 3};

  int64_t columns = 0;
  int64_t most_skipped = 0;

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands) const { return TensorType::Unranked(DType::kF32); }

  void Reflect(auto& visit) {
    visit("columns", columns);
    visit("most_skipped", most_skipped);
  }
};

}  // namespace relite
