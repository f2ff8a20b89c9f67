// Convolution at chosen pixels only, and the rule that carries the choice from layer to layer. A
// mask has only the spatial axes and any integer type; every value but 0 chooses its pixel.
#pragma once

#include "dnn/ops/conv.h"

namespace relite {

// A Conv whose result is 0 wherever the mask is. Inputs: x, the filter, and a mask of the output.
struct MaskConv {
  static constexpr std::string_view kName = "MaskConv";
  static constexpr Arity kInputs = {3, 3};

  Window window;
  int64_t groups = 1;

  Conv Unmasked() const { return {window, groups}; }
  TensorType Infer(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const {
    return Unmasked().Flops(inputs, outputs);
  }

  void Reflect(auto& visit) {
    window.Reflect(visit);
    visit("groups", groups);
  }
};

// From the mask of a convolution's input, the mask of its output: 1 where any tap reads a chosen
// pixel, and 0 elsewhere.
struct MaskPropagate {
  static constexpr std::string_view kName = "MaskPropagate";
  static constexpr Arity kInputs = {1, 1};

  Dims size;
  Window window;

  std::vector<WindowAxis> Axes(const Dims& mask) const;
  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("size", size);
    window.Reflect(visit);
  }
};

}  // namespace relite
