// NumPy's .npy format.
#pragma once

#include <string>
#include <string_view>

#include "cli/tensor.h"

namespace relite::cli {

bool IsNpy(std::string_view bytes);

// Takes versions 1 to 3, in either byte order and either memory order.
Tensor DecodeNpy(std::string_view bytes);

// NumPy has no bfloat16, so that is widened to float32, which is exact.
void WriteNpy(const std::string& path, const Tensor& tensor);

}  // namespace relite::cli
