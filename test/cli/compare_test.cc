#include "cli/compare.h"

#include <gtest/gtest.h>

#include <limits>

namespace relite::cli {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Tensor Floats(const std::vector<double>& values) {
  Tensor tensor({kDLFloat, 32, 1}, {static_cast<int64_t>(values.size())});
  tensor.Assign(values);
  return tensor;
}

TEST(Compare, ScalesByTheLargestFiniteMagnitudeOfTheReference) {
  const Difference difference =
      Compare(Floats({kInfinity, -8, 3, 1.5}), Floats({kInfinity, -8, 1, 1}));
  EXPECT_EQ(difference.error, 0.25);
  EXPECT_EQ(difference.index, 2);
  EXPECT_EQ(difference.actual, 3);
  EXPECT_EQ(difference.expected, 1);
}

TEST(Compare, SpecialValuesMustAgree) {
  EXPECT_EQ(Compare(Floats({kNan, 0.0}), Floats({-kNan, -0.0})).error, 0);
  EXPECT_EQ(Compare(Floats({kNan, 1}), Floats({1, 1})).error, kInfinity);
  EXPECT_EQ(Compare(Floats({1, 1}), Floats({kNan, 1})).error, kInfinity);
  EXPECT_EQ(Compare(Floats({kInfinity}), Floats({-kInfinity})).error, kInfinity);
  EXPECT_EQ(Compare(Floats({1e-30}), Floats({0})).error, kInfinity);
}

TEST(Compare, IntegersMustBeEqual) {
  const auto integers = [](int64_t last) {
    int64_t values[] = {0, last};
    int64_t count = 2;
    return Tensor::CopyOf({values, kHost, 1, {kDLInt, 64, 1}, &count});
  };
  constexpr int64_t kBeyondDoubles = int64_t{1} << 60;
  const Difference difference = Compare(integers(kBeyondDoubles + 1), integers(kBeyondDoubles));
  EXPECT_EQ(difference.error, kInfinity);
  EXPECT_EQ(difference.index, 1);
}

}  // namespace
}  // namespace relite::cli
