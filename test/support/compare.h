#pragma once

#include <string>

#include "dnn/core/tensor.h"

namespace relite::test {

// The largest finite magnitude in a float32 tensor.
double LargestMagnitude(const Tensor& tensor);

// Describes the first float that is off by more than tolerance * max(its magnitude, floor), or
// returns nothing. NaN and infinity must match. Other types, and a tolerance of 0, need equal bits.
std::string Difference(const Tensor& actual, const Tensor& expected, double tolerance,
                       double floor = 0);

// The message of the Error that `body` throws.
template <typename Body>
std::string ErrorOf(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace relite::test
