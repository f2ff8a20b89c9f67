// Splits a block into teams of threads, each of which combines many values into one result.
#pragma once

#include "dnn/cuda/kernels/kernel.h"

namespace relite::cuda {

// A thread's place in its team.
struct Seat {
  // Gives every member the combination of all members' values, formed in a fixed order. The whole
  // block must call it. `slots` is shared memory with an entry per thread.
  template <typename Value, typename Combine>
  RELITE_DEVICE Value Combined(Value value, Value* slots, const Combine& combine) const {
    if (size == 1) return value;
    slots[index] = value;
    SyncBlock();
    for (uint32_t half = size / 2; half > 0; half /= 2) {
      if (member < half) slots[index] = value = combine(value, slots[index + half * spacing]);
      SyncBlock();
    }
    return slots[index - member * spacing];
  }

  int64_t team;  // Within the grid. The last block's teams may have no work.
  uint32_t member;
  uint32_t size;
  uint32_t index;    // The thread's.
  uint32_t spacing;  // Between the indices of neighbouring members.
};

struct Teams {
  static constexpr uint32_t kThreads = 256;

  // Teams of at least `members` threads, as far as a block has them.
  static Teams Of(int64_t members, bool interleaved) {
    uint32_t size = 1;
    while (size < members && size < kThreads) size *= 2;
    return {size, interleaved};
  }

  Grid GridFor(int64_t teams) const {
    const int64_t per_block = kThreads / size;
    return {(teams + per_block - 1) / per_block, 1, 1, kThreads};
  }

  RELITE_DEVICE Seat SeatOf(const Thread& thread) const {
    const uint32_t per_block = kThreads / size;
    const int64_t first = int64_t{thread.block_x} * per_block;
    const uint32_t index = thread.index;
    if (interleaved) return {first + index % per_block, index / per_block, size, index, per_block};
    return {first + index / size, index % size, size, index, 1};
  }

  uint32_t size;  // A power of two.
  // Neighbouring threads belong to neighbouring teams, for data whose results are neighbours in
  // memory while one result's values are not.
  bool interleaved;
};

struct Plus {
  RELITE_DEVICE float operator()(float a, float b) const { return a + b; }
};

}  // namespace relite::cuda
