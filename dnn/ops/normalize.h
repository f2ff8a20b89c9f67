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

// Unlike the others, x / (bias + alpha * m) ^ beta for x (N, C, ...), where m is the mean square
// of `size` neighbouring channels. Those past either end count as 0.
struct LocalResponseNorm {
  static constexpr std::string_view kName = "LocalResponseNorm";
  static constexpr Arity kInputs = {1, 1};

  int64_t size = 1;  // An even window reaches further toward the later channels.
  float alpha = 1e-4f;
  float beta = 0.75f;
  float bias = 1;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("size", size);
    visit("alpha", alpha);
    visit("beta", beta);
    visit("bias", bias);
  }
};

}  // namespace relite
