// Turns a flat item number into the offsets of several strided operands.
#pragma once

#include "dnn/cuda/kernels/kernel.h"
#include "dnn/cuda/kernels/unroll.h"

namespace relite::cuda {

// Divides by a multiplication and a shift, as a GPU has no instruction for division.
struct Divisor {
  // 0 counts as 1, since an empty axis has no index to divide.
  static Divisor Of(int64_t given) {
    const int64_t value = given > 0 ? given : 1;
    if (value > INT32_MAX) return {value, 0, 31};
    uint32_t shift = 0;
    while (int64_t{1} << shift < value) ++shift;
    // The factor is just above 2^(32 + shift) / value, and its 33rd bit is left implicit.
    const int64_t factor = (((int64_t{1} << shift) - value) << 32) / value + 1;
    return {value, static_cast<uint32_t>(factor), shift};
  }

  // For `n` below 2^31.
  RELITE_DEVICE uint32_t Quotient(uint32_t n) const {
    return (static_cast<uint32_t>(uint64_t{n} * factor >> 32) + n) >> shift;
  }
  RELITE_DEVICE int64_t Quotient(int64_t n) const {
    return n <= INT32_MAX ? Quotient(static_cast<uint32_t>(n)) : n / value;
  }

  // Returns the remainder, and leaves the quotient in `n`.
  template <typename Index>
  RELITE_DEVICE Index Peel(Index& n) const {
    const Index quotient = Quotient(n);
    const Index remainder = n - quotient * static_cast<Index>(value);
    n = quotient;
    return remainder;
  }

  int64_t value;
  uint32_t factor;
  uint32_t shift;
};

inline constexpr int kMostLoops = 12;

template <int kOperands>
struct Loops {
  struct Level {
    Divisor count;
    int64_t strides[kOperands];
  };
  struct Place {
    int64_t offsets[kOperands];
    int64_t inner;  // The innermost loop's index.
  };

  RELITE_DEVICE Place At(int64_t item) const {
    return item <= INT32_MAX ? Walk(static_cast<uint32_t>(item)) : Walk(item);
  }

  template <typename Index>
  RELITE_DEVICE Place Walk(Index item) const {
    Place place = {};
    RELITE_NO_UNROLL
    for (int level = 0; level < depth; ++level) {
      const Index index = level + 1 < depth ? levels[level].count.Peel(item) : item;
      if (level == 0) place.inner = index;
      RELITE_UNROLL
      for (int i = 0; i < kOperands; ++i) place.offsets[i] += index * levels[level].strides[i];
    }
    return place;
  }

  int64_t items;
  int depth;
  Level levels[kMostLoops];  // The innermost first.
};

}  // namespace relite::cuda
