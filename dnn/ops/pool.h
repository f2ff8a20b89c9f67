// Reductions over sliding windows.
#pragma once

#include "dnn/core/op.h"
#include "dnn/ops/window.h"

namespace relite {

// kMax ignores padding and passes NaN on. kMean counts padding in its divisor, but never the
// overhang that `ceil_mode` adds. The means take floats, and int8 and uint8, which they round as
// MegEngine does: kMean towards zero, and kMeanSkipPadding to the nearest, halves away from zero.
enum class PoolMode { kMax, kMean, kMeanSkipPadding };

constexpr auto EnumNames(PoolMode) {
  return std::to_array<std::string_view>({"max", "mean", "mean_skip_padding"});
}

// Input: x (N, C, ...).
struct Pool {
  static constexpr std::string_view kName = "Pool";
  static constexpr Arity kInputs = {1, 1};

  PoolMode mode = PoolMode::kMax;
  Dims size;
  Window window;
  bool ceil_mode = false;

  std::vector<WindowAxis> Axes(const Dims& x) const { return window.Resolve(x, size, ceil_mode); }
  // This axis's factor in the divisor of a mean.
  int64_t Divisor(const WindowAxis& axis, int64_t out) const {
    return mode == PoolMode::kMean ? axis.TapsBelow(out, axis.input + axis.pad_end)
                                   : axis.EndTap(out) - axis.FirstTap(out);
  }
  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("mode", mode);
    visit("size", size);
    window.Reflect(visit);
    visit("ceil_mode", ceil_mode);
  }
};

// Where in x each result of a kMax Pool first occurs, as an int64 position among all its elements.
// It is -1 where dilation makes every tap miss x.
struct MaxPoolIndices {
  static constexpr std::string_view kName = "MaxPoolIndices";
  static constexpr Arity kInputs = {1, 1};

  Pool pool;
  bool column_major = false;  // Of the pixels within each plane.

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands) const { return TensorType::Unranked(DType::kI64); }

  void Reflect(auto& visit) {
    pool.Reflect(visit);
    visit("column_major", column_major);
  }
};

// The p-norm of each window of `pool`, whose mode does not matter. Without a size, one window
// covers each plane.
struct LpPool {
  static constexpr std::string_view kName = "LpPool";
  static constexpr Arity kInputs = {1, 1};

  Pool pool;
  int64_t p = 2;

  // `pool`, with its size settled for an input of shape `x`.
  Pool Sized(const Dims& x) const;
  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    pool.Reflect(visit);
    visit("p", p);
  }
};

// MegEngine's adaptive pooling: a Pool with the one window and stride that give the wanted size.
// Inputs: x, and the output's spatial extents as a vector. One extent serves every axis.
struct AdaptivePool {
  static constexpr std::string_view kName = "AdaptivePool";
  static constexpr Arity kInputs = {2, 2};
  static constexpr uint32_t kValueInputs = 0b10;

  PoolMode mode = PoolMode::kMax;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("mode", mode); }
};

// What a Pool or an AdaptivePool computes from shape `x` to shape `y`.
Pool AsPool(const Op& op, const Dims& x, const Dims& y);

}  // namespace relite
