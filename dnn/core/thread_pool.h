// Runs the tasks of one loop on several threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace relite {

inline constexpr int kMaxThreads = 1024;

// The number of CPUs that this process may run on, or its CPU quota if that is lower.
int AvailableCpus();

// A loop body by reference. It is called with a task and the index of the thread, and must not
// throw.
class TaskRef {
 public:
  template <typename Body>
  explicit TaskRef(const Body& body)
      : body_(&body), call_([](const void* erased, int64_t task, int thread) {
          (*static_cast<const Body*>(erased))(task, thread);
        }) {}

  void operator()(int64_t task, int thread) const noexcept { call_(body_, task, thread); }

 private:
  const void* body_;
  void (*call_)(const void*, int64_t, int);
};

class ThreadPool {
 public:
  // Workers start when they are first needed, and call `on_start` with their index, from 1.
  explicit ThreadPool(std::function<void(int)> on_start = {});
  ~ThreadPool();

  // The pool of the whole process.
  static ThreadPool& Shared();

  // Returns once threads - 1 workers have started, or as many as the system allows.
  void Start(int threads);

  // Runs tasks 0 to count - 1 under the caller's floating-point mode, on at most `threads` threads
  // of which the caller is number 0. Each thread begins with its own equal run of tasks, which
  // keeps data on one core from loop to loop, and then helps the others. A caller that finds the
  // pool busy runs all tasks itself. If the caller's run is cancelled, the tasks that have not
  // begun are dropped and this throws.
  void Run(int64_t count, int threads, TaskRef body);

 private:
  class Crew;

  // Null while another caller has the pool.
  Crew* Acquire();

  std::function<void(int)> on_start_;
  std::atomic<Crew*> crew_;
};

}  // namespace relite
