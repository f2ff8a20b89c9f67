// Four neighbouring elements, which one instruction moves where they are contiguous and aligned.
#pragma once

#include "dnn/cuda/kernels/kernel.h"
#include "dnn/cuda/kernels/unroll.h"

namespace relite::cuda {

template <typename T>
struct alignas(4 * sizeof(T)) Quad {
  T lanes[4];
};

// How the lanes of an operand's quads lie in memory.
struct Lanes {
  // Keeps `packed` only if the operand's first element is aligned to a quad.
  Lanes At(const void* data, int64_t element_size) const {
    return {step, packed && reinterpret_cast<uintptr_t>(data) % (4 * element_size) == 0};
  }

  // Lanes from `count` on are not read, and become zero.
  template <typename T>
  RELITE_DEVICE Quad<T> Load(const T* first, int count) const {
    if (packed && count == 4) return *reinterpret_cast<const Quad<T>*>(first);
    Quad<T> quad = {};
    RELITE_UNROLL
    for (int lane = 0; lane < 4; ++lane) {
      if (lane < count) quad.lanes[lane] = first[lane * step];
    }
    return quad;
  }

  template <typename T>
  RELITE_DEVICE void Store(const Quad<T>& quad, T* first, int count) const {
    if (packed && count == 4) {
      *reinterpret_cast<Quad<T>*>(first) = quad;
      return;
    }
    RELITE_UNROLL
    for (int lane = 0; lane < 4; ++lane) {
      if (lane < count) first[lane * step] = quad.lanes[lane];
    }
  }

  int64_t step;  // In elements.
  bool packed;   // The step is 1, and every quad starts at a multiple of 4.
};

// How many lanes of the quad that starts at `first` lie below `end`.
template <typename Index>
RELITE_DEVICE int LanesBelow(Index first, Index end) {
  return first >= end ? 0 : end - first < 4 ? static_cast<int>(end - first) : 4;
}

template <typename T>
RELITE_DEVICE Quad<float> ToFloats(const Quad<T>& quad) {
  return {{ToFloat(quad.lanes[0]), ToFloat(quad.lanes[1]), ToFloat(quad.lanes[2]),
           ToFloat(quad.lanes[3])}};
}

template <typename T>
RELITE_DEVICE Quad<T> FromFloats(const Quad<float>& quad) {
  return {{FromFloat<T>(quad.lanes[0]), FromFloat<T>(quad.lanes[1]), FromFloat<T>(quad.lanes[2]),
           FromFloat<T>(quad.lanes[3])}};
}

RELITE_DEVICE void AddTo(Quad<float>& sum, const Quad<float>& term) {
  RELITE_UNROLL
  for (int lane = 0; lane < 4; ++lane) sum.lanes[lane] += term.lanes[lane];
}

}  // namespace relite::cuda
