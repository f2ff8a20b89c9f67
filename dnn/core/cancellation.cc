#include "dnn/core/cancellation.h"

#include <ctime>
#include <utility>

#include "dnn/core/checkpoint.h"
#include "dnn/core/error.h"
#include "dnn/core/float_mode.h"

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

thread_local Cancellation* current = nullptr;

}  // namespace

Cancellation::Scope::Scope(Cancellation* cancellation)
    : outer_(std::exchange(current, cancellation)) {}

Cancellation::Scope::~Scope() { current = outer_; }

void Checkpoint() {
  if (current != nullptr) current->Check();
}

void Cancellation::Reset() {
  requested_.store(false, std::memory_order_relaxed);
  if (!callback_) return;
  due_ = CoarseNow() + kPeriod;
  callers_float_mode_ = FloatMode::Current();
}

void Cancellation::AskIfDue() {
  if (CoarseNow() < due_) return;
  const FloatMode mode(callers_float_mode_);
  const Scope none(nullptr);  // The callback may call Relite.

  if (callback_()) Request();
  due_ = CoarseNow() + kPeriod;
}

void Cancellation::FailCancelled() { Fail(ErrorCode::kCancelled, "the run was cancelled"); }

}  // namespace relite
