#include "dnn/core/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "dnn/core/float_mode.h"
#include "dnn/core/pack_cache.h"

namespace relite::test {
namespace {

bool RunsEachTaskOnce(ThreadPool& pool, int64_t count, int threads) {
  std::vector<std::atomic<int>> runs(count);
  pool.Run(count, threads,
           TaskRef([&](int64_t task, int thread) { runs[task] += thread < threads ? 1 : 2; }));
  return std::ranges::all_of(runs, [](const std::atomic<int>& times) { return times == 1; });
}

// Each task waits for all the others to start, so this returns only if they run side by side.
template <typename Body>
void Meet(ThreadPool& pool, int threads, const Body& body) {
  std::atomic<int> arrived = 0;
  pool.Run(threads, threads, TaskRef([&](int64_t, int) {
             ++arrived;
             while (arrived < threads) std::this_thread::yield();
             body();
           }));
}

TEST(ThreadPool, RunsEachTaskOnceForCallersThatCompete) {
  ThreadPool pool;
  std::atomic<int> faults = 0;
  {
    std::array<std::jthread, 3> callers;
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int i = 0; i < 2000; ++i) faults += !RunsEachTaskOnce(pool, i % 23, 1 + i % 4);
      });
    }
  }
  EXPECT_EQ(faults, 0);
}

TEST(ThreadPool, WorkersWakeUpAndTakeTheCallersFloatMode) {
  ThreadPool pool;
  pool.Start(3);
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  const FloatMode mode(FloatMode::kFlushDenormals);
  std::atomic<int> in_mode = 0;
  Meet(pool, 3, [&] {
    in_mode += (FloatMode::Current() & FloatMode::kFlushDenormals) == FloatMode::kFlushDenormals;
  });
  EXPECT_EQ(in_mode, 3);
}

TEST(ThreadPool, AForkedChildGetsWorkersOfItsOwn) {
  ThreadPool pool;
  Meet(pool, 2, [] {});
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    Meet(pool, 2, [] {});
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(PackCache, AChildForkedDuringAnotherThreadsPackingCanUseIt) {
  PackCache cache(1000);
  const Tensor source = Tensor::FromInts({1});
  std::atomic<bool> packing = false;
  const std::jthread packer([&] {
    cache.Get(source, "slow", 8, [&](std::byte*) {
      packing = true;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    });
  });
  while (!packing) std::this_thread::yield();
  const pid_t child = fork();
  if (child == 0) {
    alarm(10);
    cache.Get(source, "other", 8, [](std::byte*) {});
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace relite::test
