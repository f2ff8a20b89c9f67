// The references of InHalves compute in float32, whose roundings are part of their definition.
#pragma once

#include "dnn/naive/reference.h"
#include "dnn/ops/halves.h"

namespace relite::naive {

using Floats = std::vector<float>;

inline Floats ReadFloats(const Call& call, int input, const Dims& shape) {
  const std::vector<double> values = call.Read<double>(input, shape);
  return {values.begin(), values.end()};
}

// Nothing for an input that is left out.
inline Floats ReadFloats(const Call& call, int input) {
  return call.inputs.has(input) ? ReadFloats(call, input, call.inputs[input].shape) : Floats();
}

inline void WriteHalves(const Call& call, const Floats& values) {
  std::vector<double> rounded(values.size());
  std::ranges::transform(values, rounded.begin(), NearestHalf);
  call.Write(rounded);
}

}  // namespace relite::naive
