// Lets one kernel serve all steps that differ only in their weights, as in a model's repeated
// layers.
#pragma once

#include <functional>

#include "dnn/core/algorithm.h"

namespace relite {

struct KernelOffer {
  // For an algorithm's `prepare`, which thereby promises that its kernel depends on the elements of
  // no constant. Null if its caller has no use for that.
  static KernelOffer* Make(const Problem& problem);

  // Calls the algorithm's `prepare`, which may make this offer.
  Kernel Prepare(const Algorithm& algorithm, const Problem& problem);

  bool is_made = false;
  // If set, the kernel expects as this input the pack that the function makes of it.
  std::function<Buffer(const Tensor&)> pack;
  int packed_input = 0;
};

}  // namespace relite
