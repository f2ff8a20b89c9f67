// Normalization by an input's own statistics: (x - mean) / sqrt(variance + epsilon) * scale + bias,
// with the biased variance. Inputs: x, and optionally a scale and a bias.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// Over the axes from `axis` on, which are also the shape of the scale and the bias.
struct LayerNorm {
  static constexpr std::string_view kName = "LayerNorm";
  static constexpr Arity kInputs = {1, 3};

  int64_t axis = -1;
  float epsilon = 1e-5f;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("axis", axis);
    visit("epsilon", epsilon);
  }
};

// Over each group of neighbouring channels in each image of x (N, C, ...). The scale and the bias
// are vectors of C values.
struct GroupNorm {
  static constexpr std::string_view kName = "GroupNorm";
  static constexpr Arity kInputs = {1, 3};

  int64_t groups = 0;  // 0 makes each channel a group, which is instance normalization.
  float epsilon = 1e-5f;

  int64_t GroupCount(int64_t channels) const { return groups == 0 ? channels : groups; }
  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("groups", groups);
    visit("epsilon", epsilon);
  }
};

}  // namespace relite
