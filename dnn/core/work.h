// Lets work that can outgrow its memory be ended early: by a cancellation, or by a limit.
#pragma once

#include <cstdint>

namespace relite {

// A reference calls this before a loop, with about the number of its trips. It is a Checkpoint now
// and then, and throws kCancelled once a WorkLimit is used up.
void Spend(int64_t operations);

// While it lives, Spend on this thread draws on `allowance`. What it refuses is not drawn.
class WorkLimit {
 public:
  explicit WorkLimit(int64_t& allowance);
  WorkLimit(const WorkLimit&) = delete;
  ~WorkLimit();

 private:
  int64_t* outer_;
};

// The Checkpoint of a long task of ParallelFor, which must return if this is true. The loop then
// throws.
[[nodiscard]] bool IsTaskCancelled();

// For an algorithm that cannot stop within a line, which takes this many cycles. The reference can.
inline const char* DeclineEndlessLine(double cycles) {
  constexpr double kMostCycles = 1e10;
  return cycles > kMostCycles ? "could not be cancelled within a line that long" : nullptr;
}

}  // namespace relite
