#pragma once

#include "dnn/core/operand.h"

namespace relite::naive {

// Copies the elements of a `type` tensor from one set of strides to another.
void CopyStrided(const TensorType& type, const std::byte* from, const Dims& from_strides,
                 std::byte* to, const Dims& to_strides);

}  // namespace relite::naive
