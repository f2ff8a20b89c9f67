// An arithmetic progression of any type, computed in 64 bits.
#pragma once

#include "dnn/cuda/elemwise/cast_kernel.h"

namespace relite::cuda {

struct RangeElements {
  static constexpr uint32_t kMostThreads = 256;

  RELITE_DEVICE uint64_t BitsAt(int64_t index) const {
    if (!cast.from_type.is_real()) return start + static_cast<uint64_t>(index) * step;
    return BitCast<uint64_t>(BitCast<double>(start) +
                             static_cast<double>(index) * BitCast<double>(step));
  }

  RELITE_DEVICE void operator()(const Thread& thread) const {
    for (int64_t item = thread.GlobalIndex(); item < count; item += thread.GlobalCount())
      StoreBits(cast.Convert(BitsAt(item)), cast.to, item * stride, cast.to_type.size);
  }

  CastElements cast;     // From float64 or int64 to the output.
  uint64_t start, step;  // Their bits in that wide type.
  int64_t count, stride;
};

}  // namespace relite::cuda
