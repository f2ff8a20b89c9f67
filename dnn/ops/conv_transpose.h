// Transposed convolution, which is the gradient of Conv with respect to its input.
#pragma once

#include "dnn/ops/conv.h"

namespace relite {

// Inputs: x (N, C, ...), filter (C, OC / groups, ...), and optionally a bias and the output's
// spatial extents as a vector. The result is activation(product + bias).
//
// Along each axis the products reach (input - 1) * stride + span positions, and `output_padding`
// adds to the end. Padding is cut from that: the explicit one, or as much as leaves input * stride
// in the kSame modes. Where the extents are given, they decide the padding at the end, or at both
// ends in the kSame modes.
struct ConvTranspose {
  static constexpr std::string_view kName = "ConvTranspose";
  static constexpr Arity kInputs = {2, 4};
  static constexpr int kSizeInput = 3;
  static constexpr uint32_t kValueInputs = 1 << kSizeInput;

  Window window;
  int64_t groups = 1;
  Dims output_padding;
  Activation activation;

  // The axes of the Conv from shape `y` to shape `x`: `input` is y's extent and `output` is x's.
  // `pad_end` is negative where y ends in positions that no product reaches.
  std::vector<WindowAxis> Axes(const Dims& x, const Dims& filter, const Dims& y) const;
  TensorType Infer(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const;

  void Reflect(auto& visit) {
    window.Reflect(visit);
    visit("groups", groups);
    visit("output_padding", output_padding);
    activation.Reflect(visit);
  }
};

}  // namespace relite
