// How far a value is from its reference.
#pragma once

#include <cstddef>

#include "cli/tensor.h"

namespace relite::cli {

struct Difference {
  // As a share of the reference's largest finite magnitude. It is infinite where NaNs, infinities,
  // integers or booleans are not the same.
  double error = 0;
  size_t index = 0;  // Of the worst element, in row-major order.
  double actual = 0;
  double expected = 0;
};

// The tensors have one type and shape.
Difference Compare(const Tensor& actual, const Tensor& expected);

// Whether quantized codes differ only as values on the border between two do: by one step, in one
// element or under 1% of them.
bool DifferOnlyByRounding(const Tensor& actual, const Tensor& expected);

}  // namespace relite::cli
