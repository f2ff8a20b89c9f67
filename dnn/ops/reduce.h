// Operators that combine the elements along some axes.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// Over no elements, a sum is 0, a product 1, a float mean NaN, and a maximum or minimum the
// type's lowest or highest value. NaN wins a maximum or minimum.
// Inputs: x, and optionally a vector that takes the place of `axes`.
struct Reduce {
  static constexpr std::string_view kName = "Reduce";
  static constexpr Arity kInputs = {1, 2};
  static constexpr uint32_t kValueInputs = 0b10;

  enum class Mode { kSum, kMean, kSumOfSquares, kProduct, kMax, kMin };

  Mode mode = Mode::kSum;
  Dims axes;  // Negative ones count from the end. None means all from `first_axis` on.
  bool keep_dims = true;
  int64_t first_axis = 0;
  bool empty_means_none = false;  // Without axes, each element is reduced on its own instead.

  Dims ReducedAxes(int rank) const;  // Of a node without the second input.
  Dims ReducedAxes(Operands inputs) const;
  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("mode", mode);
    visit("axes", axes);
    visit("keep_dims", keep_dims);
    visit("first_axis", first_axis);
    visit("empty_means_none", empty_means_none);
  }
};

constexpr auto EnumNames(Reduce::Mode) {
  return std::to_array<std::string_view>(
      {"sum", "mean", "sum_of_squares", "product", "max", "min"});
}

// The int64 position of the largest or smallest element along one axis. NaN wins.
struct ArgReduce {
  static constexpr std::string_view kName = "ArgReduce";
  static constexpr Arity kInputs = {1, 1};

  bool smallest = false;
  int64_t axis = 0;
  bool keep_dims = true;
  bool last_wins = false;  // Among equal elements.

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands) const { return TensorType::Unranked(DType::kI64); }

  void Reflect(auto& visit) {
    visit("smallest", smallest);
    visit("axis", axis);
    visit("keep_dims", keep_dims);
    visit("last_wins", last_wins);
  }
};

// Running sums or products. Inputs: x, and the axis as one integer.
struct Cumulate {
  static constexpr std::string_view kName = "Cumulate";
  static constexpr Arity kInputs = {2, 2};

  bool product = false;
  bool exclusive = false;  // An element does not count toward its own result.
  bool reverse = false;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("product", product);
    visit("exclusive", exclusive);
    visit("reverse", reverse);
  }
};

struct Softmax {
  static constexpr std::string_view kName = "Softmax";
  static constexpr Arity kInputs = {1, 1};

  int64_t axis = -1;
  bool log = false;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("axis", axis);
    visit("log", log);
  }
};

}  // namespace relite
