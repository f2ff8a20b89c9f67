// The two ways to end a context's run early.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>

namespace relite {

class Cancellation {
 public:
  // Safe from any thread and from a signal handler.
  void Request() { requested_.store(true, std::memory_order_relaxed); }
  // Asked now and then, on the thread of the run, whether to cancel. It may be empty, and must not
  // throw. If it forks, the child's run is cancelled, since its workers are gone.
  void SetCallback(std::function<bool()> callback) { callback_ = std::move(callback); }

  // At the start of a run. Forgets earlier requests.
  void Reset();

  bool requested() const { return requested_.load(std::memory_order_relaxed); }
  // The same on the thread of the run, after asking the callback if that is due.
  bool Poll() {
    if (callback_) AskIfDue();
    return requested();
  }
  // Throws kCancelled if the run is to end.
  void Check() {
    if (Poll()) FailCancelled();
  }

  // What a thread does for the run. A task of the thread pool must not throw.
  enum class Role { kRun, kTaskOnRunsThread, kTaskOnWorker };

  // What this thread's checkpoints ask.
  struct Watch {
    Cancellation* cancellation = nullptr;
    Role role = Role::kRun;
    int64_t* allowance = nullptr;  // Of a WorkLimit.
  };

  // Makes a cancellation, or none, the one that this thread's checkpoints ask. No WorkLimit holds
  // inside.
  class Scope {
   public:
    explicit Scope(Cancellation* cancellation, Role role = Role::kRun);
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    Watch outer_;
  };

  // Null outside a run, and within a task.
  static Cancellation* Current();

 private:
  void AskIfDue();
  [[noreturn]] static void FailCancelled();

  std::atomic<bool> requested_ = false;
  std::function<bool()> callback_;
  std::chrono::nanoseconds due_{};
  uint32_t callers_float_mode_ = 0;
};

}  // namespace relite
