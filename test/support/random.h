// Seeded choices and tensors for property tests.
#pragma once

#include <initializer_list>

#include "dnn/core/tensor.h"

namespace relite::test {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  // Both ends included.
  int64_t Int(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(Next() % (high - low + 1));
  }
  bool Flip() { return Int(0, 1) == 1; }
  float Real(float low, float high) {
    return low + (high - low) * static_cast<float>(Next()) * 0x1p-32f;
  }

  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Int(0, std::ssize(choices) - 1)];
  }

  Dims Shape(int rank, int64_t largest);
  Dims Permutation(int rank);
  Tensor Floats(const Dims& shape, float low = -1, float high = 1);
  Tensor Bytes(const TensorType& type);

 private:
  // The high half of a linear congruential generator, the same with every standard library.
  uint32_t Next() { return (state_ = state_ * 6364136223846793005u + 1442695040888963407u) >> 32; }

  uint64_t state_;
};

}  // namespace relite::test
