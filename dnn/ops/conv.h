// Convolutions, as cross-correlations over any number of spatial axes.
#pragma once

#include "dnn/core/op.h"
#include "dnn/ops/checks.h"
#include "dnn/ops/window.h"

namespace relite {

// Inputs: x (N, C, ...), filter (OC, C / groups, ...), and optionally a bias and a residual.
struct Conv {
  static constexpr std::string_view kName = "Conv";
  static constexpr Arity kInputs = {2, 4};

  Window window;
  int64_t groups = 1;
  Activation activation;

  std::vector<WindowAxis> Axes(const Dims& x, const Dims& filter) const;
  TensorType Infer(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const;

  void Reflect(auto& visit) {
    window.Reflect(visit);
    visit("groups", groups);
    activation.Reflect(visit);
  }
};

// The gradient of Conv with respect to its filter. Inputs: x, the gradient of Conv's output, and
// the filter's shape as a vector.
struct ConvBackwardFilter {
  static constexpr std::string_view kName = "ConvBackwardFilter";
  static constexpr Arity kInputs = {3, 3};
  static constexpr uint32_t kValueInputs = 0b100;

  Window window;
  int64_t groups = 1;

  Conv Forward() const { return {window, groups}; }
  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    window.Reflect(visit);
    visit("groups", groups);
  }
};

}  // namespace relite
