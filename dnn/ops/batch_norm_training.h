// Batch normalization in training mode.
#pragma once

#include "dnn/ops/recipe.h"
#include "dnn/ops/reduce.h"

namespace relite {

// BatchNorm by the mean and the biased variance that x itself has over `axes`. Inputs: x, and a
// scale and a bias that broadcast with it. Outputs: the result, the mean, and
// 1 / sqrt(variance + epsilon). The statistics have x's rank and the scale's element type.
struct BatchNormTraining {
  static constexpr std::string_view kName = "BatchNormTraining";
  static constexpr Arity kInputs = {3, 3};

  Dims axes = {0, 2, 3};
  float epsilon = 1e-5f;

  std::vector<TensorType> Infer(Operands inputs) const { return Expand(inputs).ResultTypes(); }
  std::vector<TensorType> InferUnranked(Operands inputs) const {
    const TensorType statistics = TensorType::Unranked(inputs[1].dtype);
    return {TensorType::Unranked(inputs[0].dtype), statistics, statistics};
  }
  Recipe Expand(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("axes", axes);
    visit("epsilon", epsilon);
  }
};

}  // namespace relite
