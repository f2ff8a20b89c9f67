// Class scores as ranked names.
#pragma once

#include <string>
#include <vector>

#include "cli/tensor.h"

namespace relite::cli {

// One label a line, in UTF-8. Blank lines at the end do not count.
std::vector<std::string> ReadLabels(const std::string& path);

// Whether `scores` is one vector of `count` numbers, or a batch of them.
bool HasClasses(const Tensor& scores, size_t count);

struct RankedClass {
  size_t index;
  std::string label;
  double score;
  double probability;
};

struct Prediction {
  bool by_softmax = false;        // The scores were not probabilities themselves.
  std::vector<RankedClass> best;  // Empty if the scores hold NaN.
};

// The `top` best classes of each item of the batch.
std::vector<Prediction> Predict(const Tensor& scores, const std::vector<std::string>& labels,
                                size_t top);

}  // namespace relite::cli
