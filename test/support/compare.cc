#include "test/support/compare.h"

#include <cmath>
#include <cstring>

namespace relite::test {

double LargestMagnitude(const Tensor& tensor) {
  double largest = 0;
  for (const float value : std::span(tensor.data<float>(), tensor.count())) {
    if (std::isfinite(value)) largest = std::max<double>(largest, std::abs(value));
  }
  return largest;
}

std::string Difference(const Tensor& actual, const Tensor& expected, double tolerance,
                       double floor) {
  if (actual.type() != expected.type())
    return StrCat("got ", actual.type(), ", expected ", expected.type());
  if (expected.dtype() != DType::kF32 || tolerance == 0) {
    return std::memcmp(actual.data(), expected.data(), expected.type().bytes()) == 0
               ? ""
               : "the bits differ";
  }
  const int64_t count = expected.count();
  for (int64_t i = 0; i < count; ++i) {
    const double got = actual.data<float>()[i];
    const double wanted = expected.data<float>()[i];
    const bool close = std::isfinite(wanted)
                           ? std::abs(got - wanted) <= tolerance * std::max(std::abs(wanted), floor)
                           : got == wanted || (std::isnan(got) && std::isnan(wanted));
    if (!close)
      return StrCat("element ", i, " is ", got, ", which is ", got - wanted, " from ", wanted);
  }
  return {};
}

}  // namespace relite::test
