// Where operators run: a device and the resources that its kernels use.
#pragma once

#include <memory>

#include "dnn/core/checkpoint.h"
#include "dnn/core/device.h"
#include "dnn/core/isa.h"
#include "dnn/core/pack_cache.h"
#include "dnn/core/thread_pool.h"

namespace relite {

struct Handle {
  const Device* device = nullptr;        // Null for the CPU.
  std::shared_ptr<const Stream> stream;  // The device's.
  Isa isa = Isa::kBaseline;
  int threads = 1;
  ThreadPool* pool = &ThreadPool::Shared();
  std::shared_ptr<PackCache> packs = std::make_shared<PackCache>(0);

  // The same resources without the device.
  Handle OnCpu() const { return {nullptr, nullptr, isa, threads, pool, packs}; }

  // Calls body(task, thread) for each task below `count`, with `thread` below `threads`. There is
  // a Checkpoint between tasks.
  template <typename Body>
  void ParallelFor(int64_t count, const Body& body) const {
    if (threads > 1 && count > 1) return pool->Run(count, threads, TaskRef(body));
    for (int64_t task = 0; task < count; ++task) {
      if (task > 0) Checkpoint();
      body(task, 0);
    }
  }

  // Calls body(first, last, thread) on runs that cover [0, count). `cycles_each` estimates one
  // item's cost, so that small loops stay on the calling thread and long ones reach checkpoints.
  template <typename Body>
  void ParallelRanges(int64_t count, int64_t cycles_each, const Body& body) const {
    constexpr int64_t kCyclesPerTask = 2000;  // Several times the cost of handing one over.
    constexpr int64_t kTasksPerThread = 8;    // Enough to even out a thread that is held up.
    constexpr double kCyclesPerCheckpoint = 1e8;
    const int64_t worthwhile = count / CeilDiv(kCyclesPerTask, std::max<int64_t>(cycles_each, 1));
    const double checkpoints =
        static_cast<double>(count) * static_cast<double>(cycles_each) / kCyclesPerCheckpoint;
    const double wanted =
        std::max(checkpoints, threads == 1 ? 1 : static_cast<double>(kTasksPerThread * threads));
    const auto tasks = static_cast<int64_t>(std::min(static_cast<double>(worthwhile), wanted));
    if (tasks < 2) return body(int64_t{0}, count, 0);
    const auto first_of = [&](int64_t task) {
      return count / tasks * task + std::min(task, count % tasks);
    };
    ParallelFor(
        tasks, [&](int64_t task, int thread) { body(first_of(task), first_of(task + 1), thread); });
  }
};

}  // namespace relite
