// What a scatter does with an update.
#pragma once

#include "dnn/naive/reference.h"
#include "dnn/ops/scatter.h"

namespace relite::naive {

template <typename T>
T Combine(ScatterMode mode, T old, T update) {
  switch (mode) {
    case ScatterMode::kReplace:
      return update;
    case ScatterMode::kAdd:
      return Add(old, update);
    case ScatterMode::kMul:
      return Mul(old, update);
    case ScatterMode::kMax:
      return Max(old, update);
    case ScatterMode::kMin:
      return Min(old, update);
  }
  return update;
}

}  // namespace relite::naive
