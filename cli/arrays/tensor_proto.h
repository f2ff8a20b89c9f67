// ONNX's TensorProto, as in the .pb files of its test data sets.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/tensor.h"

namespace relite::cli {

struct NamedTensor {
  std::string name;  // May be empty.
  Tensor tensor;
};

// The format has no signature, so bytes that are no whole TensorProto give nothing. One that is
// whole but cannot be used is an error.
std::optional<NamedTensor> DecodeTensorProto(std::string_view bytes);

}  // namespace relite::cli
