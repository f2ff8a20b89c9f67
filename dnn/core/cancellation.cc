#include "dnn/core/cancellation.h"

#include <ctime>
#include <utility>

#include "dnn/core/checkpoint.h"
#include "dnn/core/error.h"
#include "dnn/core/float_mode.h"
#include "dnn/core/fork_guard.h"
#include "dnn/core/work.h"

namespace relite {
namespace {

// Python's callback has to take the GIL, which can cost 5 ms.
constexpr std::chrono::milliseconds kPeriod(100);

// It is read before every step, and costs a fraction of steady_clock.
std::chrono::nanoseconds CoarseNow() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

// A fraction of a millisecond.
constexpr int64_t kOperationsPerCheckpoint = 1 << 16;

thread_local struct {
  Cancellation::Watch watch;
  int64_t unchecked_operations = 0;
} here;

}  // namespace

Cancellation::Scope::Scope(Cancellation* cancellation, Role role)
    : outer_(std::exchange(here.watch, {cancellation, role})) {}

Cancellation::Scope::~Scope() { here.watch = outer_; }

Cancellation* Cancellation::Current() {
  return here.watch.role == Role::kRun ? here.watch.cancellation : nullptr;
}

void Checkpoint() {
  if (Cancellation* cancellation = Cancellation::Current()) cancellation->Check();
}

bool IsTaskCancelled() {
  using enum Cancellation::Role;
  const Cancellation::Watch watch = here.watch;
  if (watch.cancellation == nullptr) return false;
  if (watch.role == kTaskOnWorker) return watch.cancellation->requested();
  if (watch.role == kTaskOnRunsThread) return watch.cancellation->Poll();
  watch.cancellation->Check();  // A loop on one thread has no check after its last task.
  return false;
}

void Spend(int64_t operations) {
  if (int64_t* allowance = here.watch.allowance) {
    if (operations > *allowance) Fail(ErrorCode::kCancelled, "too much work");
    *allowance -= operations;
  }
  if (operations < kOperationsPerCheckpoint - here.unchecked_operations) {
    here.unchecked_operations += operations;
    return;
  }
  here.unchecked_operations = 0;
  Checkpoint();
}

WorkLimit::WorkLimit(int64_t& allowance)
    : outer_(std::exchange(here.watch.allowance, &allowance)) {}

WorkLimit::~WorkLimit() { here.watch.allowance = outer_; }

void Cancellation::Reset() {
  requested_.store(false, std::memory_order_relaxed);
  if (!callback_) return;
  due_ = CoarseNow() + kPeriod;
  callers_float_mode_ = FloatMode::Current();
}

void Cancellation::AskIfDue() {
  // A second call could overwrite the reason that the first has left with its caller.
  if (requested() || CoarseNow() < due_) return;
  const FloatMode mode(callers_float_mode_);
  const Scope none(nullptr);  // The callback may call Relite.
  const int depth = ForkDepth();
  if (callback_() || ForkDepth() != depth) Request();
  due_ = CoarseNow() + kPeriod;
}

void Cancellation::FailCancelled() { Fail(ErrorCode::kCancelled, "the run was cancelled"); }

}  // namespace relite
