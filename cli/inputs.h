// From --input and --shape to a tensor for each of a model's inputs.
#pragma once

#include <vector>

#include "cli/session.h"

namespace relite::cli {

// What becomes of an input that has no file.
enum class Missing {
  kError,
  kRandom,          // A free batch extent is 1, and any other needs --shape.
  kSmallestRandom,  // Every free extent is 1.
};

std::vector<Tensor> MakeInputs(const Model& model, const InputArguments& arguments,
                               Missing missing);

}  // namespace relite::cli
