// Convolutions with unusual filters or restrictions, as megdnn has them.
#pragma once

#include "dnn/ops/conv.h"
#include "dnn/ops/pool.h"
#include "dnn/ops/recipe.h"

namespace relite {

// A Conv with one filter for each image. The filter is (N, OC, C, ...), or in G groups
// (N, G, OC / G, C / G, ...). The other inputs are Conv's.
struct BatchConv {
  static constexpr std::string_view kName = "BatchConv";
  static constexpr Arity kInputs = Conv::kInputs;

  Window window;
  Activation activation;

  TensorType Infer(Operands inputs) const;
  Recipe Expand(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const;

  void Reflect(auto& visit) {
    window.Reflect(visit);
    activation.Reflect(visit);
  }
};

// A Conv, and a Pool of its result. Inputs: x, the filter, and optionally a bias.
struct ConvPool {
  static constexpr std::string_view kName = "ConvPool";
  static constexpr Arity kInputs = {2, 3};

  Conv conv;
  Pool pool;

  TensorType Infer(Operands inputs) const { return Expand(inputs).ResultTypes().front(); }
  Recipe Expand(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const;

  void Reflect(auto& visit) {
    conv.Reflect(visit);
    visit("pool_mode", pool.mode);
    visit("pool_size", pool.size);
    visit("pool_stride", pool.window.stride);
    visit("pool_dilation", pool.window.dilation);
    visit("pool_pad_begin", pool.window.pad_begin);
    visit("pool_pad_end", pool.window.pad_end);
    visit("pool_padding", pool.window.padding);
    visit("pool_ceil_mode", pool.ceil_mode);
  }
};

// A Conv in which each window of the filter is the product of a column and a row. Inputs: x
// (N, C, H, W), the rows (OC, C / groups, 1, KW), and the columns (OC, C / groups, 1, KH).
struct SeparableConv {
  static constexpr std::string_view kName = "SeparableConv";
  static constexpr Arity kInputs = {3, 3};

  Conv conv;

  TensorType Infer(Operands inputs) const { return Expand(inputs).ResultTypes().front(); }
  Recipe Expand(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const;
  void Reflect(auto& visit) { conv.Reflect(visit); }
};

// A Conv in which a tap counts only if its pixel and the output's lie in the same region. Inputs:
// x, the filter, and the integer labels of x's and the output's pixels, each without the axis of
// channels.
struct RegionConv {
  static constexpr std::string_view kName = "RegionConv";
  static constexpr Arity kInputs = {4, 4};
  static constexpr int kInputLabels = 2;
  static constexpr int kOutputLabels = 3;

  Window window;
  int64_t groups = 1;

  Conv Unrestricted() const { return {window, groups}; }
  TensorType Infer(Operands inputs) const;
  double Flops(Operands inputs, Operands outputs) const {
    return Unrestricted().Flops(inputs, outputs);
  }

  void Reflect(auto& visit) {
    window.Reflect(visit);
    visit("groups", groups);
  }
};

// Its gradient with respect to x. The gradient of its output takes x's place among the inputs.
struct RegionConvBackwardData {
  static constexpr std::string_view kName = "RegionConvBackwardData";
  static constexpr Arity kInputs = RegionConv::kInputs;

  RegionConv forward;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { forward.Reflect(visit); }
};

}  // namespace relite
