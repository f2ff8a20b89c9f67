#include "dnn/core/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <thread>

#include "dnn/core/cancellation.h"
#include "dnn/core/cpu_quota.h"
#include "dnn/core/float_mode.h"
#include "dnn/core/memory_limit.h"
#include "dnn/core/pack_cache.h"
#include "dnn/core/work.h"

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

TEST(ThreadPool, ACancellationDropsTheTasksThatHaveNotBegun) {
  ThreadPool pool;
  for (const int threads : {1, 3}) {
    Cancellation cancellation;
    const Cancellation::Scope scope(&cancellation);
    std::atomic<int> begun = 0;
    const auto cancel = [&](int64_t, int) {
      cancellation.Request();
      Checkpoint();  // It must not throw here.
      ++begun;
    };
    EXPECT_THROW(pool.Run(1000, threads, TaskRef(cancel)), Error);
    EXPECT_LE(begun, threads);
    cancellation.Reset();
    Meet(pool, threads, [] {});
  }
}

// Only the worker's task is long, so the caller has to ask while it waits.
void CancelAWorkersTask(ThreadPool& pool, const std::function<bool()>& callback) {
  Cancellation cancellation;
  cancellation.SetCallback(callback);
  cancellation.Reset();
  const Cancellation::Scope scope(&cancellation);
  const std::thread::id caller = std::this_thread::get_id();
  EXPECT_THROW(Meet(pool, 2,
                    [&] {
                      while (std::this_thread::get_id() != caller && !IsTaskCancelled())
                        std::this_thread::yield();
                    }),
               Error);
}

TEST(ThreadPool, ACancelCallbackReachesAWorkerAndMayUseThePool) {
  ThreadPool pool;
  CancelAWorkersTask(pool, [&, caller = std::this_thread::get_id()] {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_TRUE(RunsEachTaskOnce(pool, 10, 2));
    return true;
  });
}

TEST(ThreadPool, AChildForkedByACancelCallbackDoesNotWaitForWorkers) {
  ThreadPool pool;
  pid_t child = -1;
  CancelAWorkersTask(pool, [&] {
    if ((child = fork()) == 0) alarm(30);
    return child != 0;
  });
  if (child == 0) _exit(testing::Test::HasFailure());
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

using Files = std::map<std::string, std::string>;

// The root of a machine that has only these files.
std::string MachineWith(const Files& files) {
  const std::filesystem::path root = testing::TempDir() + "/machine";
  std::filesystem::remove_all(root);
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  return root;
}

std::optional<int> QuotaWith(const Files& files) { return CpuQuota(MachineWith(files)); }

TEST(DefaultMemoryLimit, IsThreeQuartersOfTheMachineOrOfTheLowestGroup) {
  const int64_t machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4 * 3;
  const auto limit = [](const char* outer, const char* inner, const char* v1) {
    return DefaultMemoryLimit(
        MachineWith({{"proc/self/mountinfo",
                      "30 22 0:26 / /sys/v2 rw - cgroup2 cgroup2 rw\n"
                      "31 22 0:27 /box /sys/v1 ro - cgroup cgroup rw,memory\n"},
                     {"proc/self/cgroup", "4:memory:/box\n0::/outer/inner\n"},
                     {"sys/v2/outer/memory.max", outer},
                     {"sys/v2/outer/inner/memory.max", inner},
                     {"sys/v1/memory.limit_in_bytes", v1}}));
  };
  EXPECT_EQ(DefaultMemoryLimit(MachineWith({})), machine);
  EXPECT_EQ(limit("max\n", "max\n", "9223372036854771712\n"), machine);
  EXPECT_EQ(limit("4000000\n", "max\n", ""), 3000000);
  EXPECT_EQ(limit("8000000\n", "4000000\n", ""), 3000000);
  EXPECT_EQ(limit("max\n", "8000000\n", "400000\n"), 300000);
}

TEST(CpuQuota, IsTheLowestOnTheWayUpInCgroupV2) {
  const auto quota = [](const char* outer, const char* inner) {
    return QuotaWith({{"proc/self/mountinfo",
                       "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                       "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"},
                      {"proc/self/cgroup", "0::/outer/in:ner\n"},
                      {"sys/fs/cgroup/outer/cpu.max", outer},
                      {"sys/fs/cgroup/outer/in:ner/cpu.max", inner}});
  };
  EXPECT_EQ(quota("max 100000\n", "max 100000\n"), std::nullopt);
  EXPECT_EQ(quota("max 100000\n", "250000 100000\n"), 3);
  EXPECT_EQ(quota("200000 100000\n", "800000 100000\n"), 2);
  EXPECT_EQ(quota("", "1000 100000\n"), 1);
  EXPECT_EQ(quota("100000 0\n", "text"), std::nullopt);
}

TEST(CpuQuota, FollowsAContainersMountInCgroupV1) {
  const auto quota = [](const std::string& group, const char* microseconds) {
    return QuotaWith({{"proc/self/mountinfo",
                       "31 22 0:27 /box /sys/set ro - cgroup cgroup rw,cpuset\n"
                       "32 22 0:28 /box /sys/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"},
                      {"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:" + group + "\n0::/\n"},
                      {"sys/cpu/cpu.cfs_quota_us", microseconds},
                      {"sys/cpu/cpu.cfs_period_us", "50000\n"}});
  };
  EXPECT_EQ(quota("/box", "200000\n"), 4);
  EXPECT_EQ(quota("/box/job", "200000\n"), 4);
  EXPECT_EQ(quota("/box", "-1\n"), std::nullopt);
  EXPECT_EQ(quota("/boxes", "200000\n"), std::nullopt);
}

TEST(CpuQuota, IsAbsentWithoutProcOrSys) {
  EXPECT_EQ(QuotaWith({}), std::nullopt);
  EXPECT_EQ(
      QuotaWith({{"proc/self/mountinfo", "30 22 0:26 / /sys/fs/cgroup rw - cgroup2 none rw\n"},
                 {"proc/self/cgroup", "0::/\n"}}),
      std::nullopt);
}

}  // namespace
}  // namespace relite::test
