// A small kernel that can be told to make mistakes.
#pragma once

#include "dnn/cuda/kernels/kernel.h"
#include "test/cuda/frame/probes/mistake.h"

namespace relite::cuda {

// Copies floats through shared memory, where each thread stores what its neighbour loaded.
struct Relay {
  static constexpr uint32_t kMostThreads = 64;
  struct alignas(8) Pair {
    float first, second;
  };
  struct Shared {
    float values[kMostThreads];
  };

  RELITE_DEVICE void operator()(const Thread& thread, Shared& shared) const {
    const int64_t loaded = thread.GlobalIndex();
    if (loaded < count && mistake != Mistake::kReadsUnsetShared)
      shared.values[thread.index] = from[loaded];
    if (mistake == Mistake::kSplitsAtBarrier && thread.index == 3) return;
    if (mistake != Mistake::kSkipsBarrier) SyncBlock();
    // Thread 0 keeps its own, so that only one order of threads shows a missing barrier.
    const uint32_t neighbour = thread.index == 0 ? 0 : thread.index - 1;
    if (loaded < count) to[loaded - thread.index + neighbour] = shared.values[neighbour];
    if (loaded < count && (loaded == count - 1 || thread.index == thread.count - 1))
      to[loaded] = shared.values[thread.index];

    if (loaded != 0) return;
    if (mistake == Mistake::kReadsPastEnd) to[0] = from[count];
    if (mistake == Mistake::kAssumesAlignment) to[0] = reinterpret_cast<const Pair*>(from)->first;
    if (mistake == Mistake::kWritesPastEnd) to[count] = 0;
    if (mistake == Mistake::kWritesInput) const_cast<float*>(from)[0] = 7;
    if (mistake == Mistake::kReportsFault) *fault = Fault::kIndexOutOfRange;
  }

  const float* from;
  float* to;
  int64_t count;
  Fault* fault;
  Mistake mistake;
};

}  // namespace relite::cuda
