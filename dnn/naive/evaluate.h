// Computes an operator at once, for constants.
#pragma once

#include <optional>
#include <vector>

#include "dnn/core/op.h"

namespace relite::naive {

// Every input whose elements the operator reads must have its value.
std::vector<Tensor> Evaluate(const Op& op, Operands inputs);

// The same where the outputs' types have been inferred.
std::vector<Tensor> Evaluate(const Op& op, Operands inputs, const std::vector<TensorType>& types);

// The same, or nothing once that takes more operations than are left of `allowance`.
std::optional<std::vector<Tensor>> EvaluateWithin(int64_t& allowance, const Op& op, Operands inputs,
                                                  const std::vector<TensorType>& types);

// Evaluates an operator with one output. An empty tensor leaves an optional input out.
Tensor Compute(const Op& op, const std::vector<Tensor>& inputs);

}  // namespace relite::naive
