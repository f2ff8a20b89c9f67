// Rounds of parallel work that are too short to hand to the thread pool one by one.
#pragma once

#include <hwy/cache_control.h>

#include <array>
#include <atomic>
#include <thread>

#include "dnn/core/handle.h"
#include "dnn/core/work.h"

namespace relite::cpu {

inline constexpr int64_t kMostLockstepParts = 16;

// Calls body(round, part) for every part of each round, after all calls of the round before. A
// part stays on one thread. The pool may run its tasks late or in turn, so until a part's own task
// has begun, the others stand in for it.
template <typename Body>
void RunInLockstep(const Handle& handle, int64_t rounds, int64_t parts, const Body& body) {
  const auto is_cancelled = [](int64_t round) {
    constexpr int64_t kRoundsPerCheck = 8;  // A round can be as short as a few checks.
    return round % kRoundsPerCheck == kRoundsPerCheck - 1 && IsTaskCancelled();
  };
  if (parts == 1) {
    for (int64_t round = 0; round < rounds && !is_cancelled(round); ++round) body(round, 0);
    return;
  }
  // In rounds. Processors fetch lines in pairs, and polling must not take `begun` from its owner.
  struct Progress {
    alignas(128) std::atomic<int64_t> begun = 0;
    alignas(128) std::atomic<int64_t> finished = 0;
    std::atomic<bool> has_owner = false;
  };
  std::array<Progress, kMostLockstepParts> all;

  handle.ParallelFor(parts, [&](int64_t own, int) {
    constexpr int kSpinsPerYield = 1024;  // The awaited thread may be queued on this very CPU.
    all[own].has_owner = true;
    for (int64_t round = 0; round < rounds && !is_cancelled(round); ++round) {
      for (int64_t i = 0; i < parts; ++i) {
        const int64_t part = (own + i) % parts;
        Progress& progress = all[part];
        for (int spins = 1; progress.finished.load(std::memory_order_acquire) <= round; ++spins) {
          int64_t expected = round;
          if ((part == own || !progress.has_owner) &&
              progress.begun.compare_exchange_strong(expected, round + 1)) {
            body(round, part);
            progress.finished.store(round + 1, std::memory_order_release);
          } else if (spins == kSpinsPerYield) {
            if (IsTaskCancelled()) return;  // The awaited part may have stopped.
            std::this_thread::yield();
            spins = 0;
          } else {
            hwy::Pause();
          }
        }
      }
    }
  });
}

}  // namespace relite::cpu
