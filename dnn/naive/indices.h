// Ways of bringing an index into [0, extent).
#pragma once

#include "dnn/core/dims.h"
#include "dnn/core/dtype.h"

namespace relite::naive {

// For an index that was read from a tensor of type `dtype`. A negative one counts from the end.
inline int64_t CheckedIndex(int64_t index, int64_t extent, DType dtype) {
  Require((IsUnsigned(dtype) ? 0 : -extent) <= index && index < extent, "index ", index,
          " is out of range for an axis of ", extent);
  return index < 0 ? index + extent : index;
}

inline int64_t Wrapped(int64_t index, int64_t extent) {
  const int64_t rest = index % extent;
  return rest < 0 ? rest + extent : rest;
}

// Reflects at the centres of the first and the last element.
inline int64_t Mirrored(int64_t index, int64_t extent) {
  if (extent == 1) return 0;
  const int64_t period = 2 * (extent - 1);
  const int64_t phase = Wrapped(index, period);
  return std::min(phase, period - phase);
}

}  // namespace relite::naive
