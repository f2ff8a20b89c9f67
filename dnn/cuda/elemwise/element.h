// Elements whose type is known only at run time, so that one kernel serves all types.
#pragma once

#include <cmath>
#include <cstring>

#include "dnn/cuda/kernels/kernel.h"

namespace relite::cuda {

template <typename To, typename From>
RELITE_DEVICE To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(to));
  return to;
}

// `size` is 1, 2, 4 or 8 bytes, and `offset` counts in that unit.
RELITE_DEVICE uint64_t LoadBits(const void* data, int64_t offset, int size) {
  if (size == 4) return static_cast<const uint32_t*>(data)[offset];
  if (size == 2) return static_cast<const uint16_t*>(data)[offset];
  if (size == 1) return static_cast<const uint8_t*>(data)[offset];
  return static_cast<const uint64_t*>(data)[offset];
}

RELITE_DEVICE void StoreBits(uint64_t bits, void* data, int64_t offset, int size) {
  if (size == 4) {
    static_cast<uint32_t*>(data)[offset] = static_cast<uint32_t>(bits);
  } else if (size == 2) {
    static_cast<uint16_t*>(data)[offset] = static_cast<uint16_t>(bits);
  } else if (size == 1) {
    static_cast<uint8_t*>(data)[offset] = static_cast<uint8_t>(bits);
  } else {
    static_cast<uint64_t*>(data)[offset] = bits;
  }
}

struct ElementType {
  enum class Kind { kFloat, kBrainFloat, kSigned, kUnsigned, kBool };

  RELITE_DEVICE bool is_real() const { return kind <= Kind::kBrainFloat; }

  // The low `size` bytes as an integer or bool of this type, extended to 64 bits.
  RELITE_DEVICE uint64_t Integer(uint64_t bits) const {
    if (kind == Kind::kBool) return bits != 0;
    const int spare = 64 - 8 * size;
    if (kind == Kind::kSigned) return static_cast<int64_t>(bits << spare) >> spare;
    return bits << spare >> spare;
  }
  RELITE_DEVICE uint64_t LoadInteger(const void* data, int64_t offset) const {
    return Integer(LoadBits(data, offset, size));
  }

  Kind kind;
  int size;
};

}  // namespace relite::cuda
