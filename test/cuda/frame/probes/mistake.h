// The mistakes that the emulator and the checker look for. The algorithm "relay" computes an
// identity Elemwise, and makes the one that the unused `activation.alpha` numbers.
#pragma once

namespace relite::cuda {

enum class Mistake {
  kNone,
  kSkipsBarrier,
  kSplitsAtBarrier,
  kReadsUnsetShared,
  kReadsPastEnd,
  kWritesPastEnd,
  kWritesInput,
  kAssumesAlignment,
  kReportsFault,
  kPassesHostPointer,
  kAsksForLargeBlock,
  kSkipsLimitCheck,
  kRefuses,
};

}  // namespace relite::cuda
