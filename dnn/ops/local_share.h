// Local-share convolution: the output image divides evenly into a grid of SH by SW cells, and each
// cell has its own filter. A filter has the shape (SH, SW, C, KH, KW, OC), or in G groups
// (G, SH, SW, C / G, KH, KW, OC / G).
#pragma once

#include "dnn/core/op.h"
#include "dnn/ops/window.h"

namespace relite {

// A filter's shape with the axis of groups, which has extent 1 for a dense filter.
struct LocalShareFilter {
  int64_t groups, grid_rows, grid_columns, in_channels, rows, columns, out_channels;

  static LocalShareFilter Of(const Dims& shape);
};

// Inputs: x (N, C, H, W) and the filter.
struct LocalShare {
  static constexpr std::string_view kName = "LocalShare";
  static constexpr Arity kInputs = {2, 2};

  Window window;
  bool unshared = false;  // Each cell must be one pixel, which makes it a locally connected layer.

  std::vector<WindowAxis> Axes(const Dims& x, const Dims& filter) const;
  TensorType Infer(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const;

  void Reflect(auto& visit) {
    window.Reflect(visit);
    visit("unshared", unshared);
  }
};

// The gradient with respect to x. Inputs: the gradient of LocalShare's output, the filter, and x's
// shape as a vector.
struct LocalShareBackwardData {
  static constexpr std::string_view kName = "LocalShareBackwardData";
  static constexpr Arity kInputs = {3, 3};
  static constexpr uint32_t kValueInputs = 0b100;

  LocalShare forward;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { forward.Reflect(visit); }
};

// The gradient with respect to the filter. Inputs: x, the gradient of LocalShare's output, and the
// filter's shape as a vector.
struct LocalShareBackwardFilter {
  static constexpr std::string_view kName = "LocalShareBackwardFilter";
  static constexpr Arity kInputs = {3, 3};
  static constexpr uint32_t kValueInputs = 0b100;

  LocalShare forward;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { forward.Reflect(visit); }
};

}  // namespace relite
