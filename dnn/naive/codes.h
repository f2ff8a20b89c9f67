// What the references of the quantized operators share.
#pragma once

#include <cmath>
#include <vector>

#include "dnn/naive/reference.h"

namespace relite::naive {

// Turns scaled values into the codes of one integer type, of at most 32 bits.
class Encoder {
 public:
  explicit Encoder(DType dtype) {
    const double codes = std::ldexp(1.0, 8 * static_cast<int>(SizeOf(dtype)));
    lowest_ = IsUnsigned(dtype) ? 0 : -codes / 2;
    highest_ = lowest_ + codes - 1;
  }

  int64_t operator()(double scaled, double zero_point = 0) const {
    const double code = std::nearbyint(scaled) + zero_point;
    return static_cast<int64_t>(code > lowest_ ? std::min(code, highest_) : lowest_);
  }

 private:
  double lowest_;
  double highest_;
};

// An input of one element, or 0 if it is left out.
inline float SingleValue(const Call& call, int input) {
  return call.inputs.has(input) ? static_cast<float>(call.Read<double>(input)[0]) : 0;
}

// A single value or a vector, seen as running along `axis` of a tensor of rank `rank`.
inline Operand AlongAxis(Operand operand, int axis, int rank) {
  const int64_t count = operand.count();
  const int64_t stride = count == 1 ? 0 : operand.strides[0];
  operand.shape = Dims::Filled(rank, 1);
  operand.strides = Dims::Filled(rank, 0);
  operand.shape[axis] = count;
  operand.strides[axis] = stride;
  return operand;
}

}  // namespace relite::naive
