// The gradient of Pool with respect to its input.
#pragma once

#include "dnn/ops/pool.h"

namespace relite {

// Inputs: x, Pool's output y, and y's gradient. As in MegEngine, kMax gives a window's whole
// gradient to every element that equals the window's y, so to none if that is NaN. The means use
// only the shapes of x and y.
struct PoolBackward {
  static constexpr std::string_view kName = "PoolBackward";
  static constexpr Arity kInputs = {3, 3};

  Pool forward;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { forward.Reflect(visit); }
};

}  // namespace relite
