// The rates behind Algorithm::cost. They only rank algorithms, and stand for a data-center card.
#pragma once

#include "dnn/core/algorithm.h"

namespace relite::cuda {

inline constexpr double kLaunchMicroseconds = 3;
inline constexpr double kBytesPerMicrosecond = 1.5e6;
inline constexpr double kFlopsPerMicrosecond = 15e6;  // In strict float32, on a full device.

// The time to read or write every operand once.
inline double MemoryTime(const Problem& problem) {
  double bytes = 0;
  for (const Operands operands : {problem.inputs, problem.outputs}) {
    for (const Operand& operand : operands)
      bytes += operand.present ? static_cast<double>(operand.bytes()) : 0;
  }
  return bytes / kBytesPerMicrosecond;
}

// Of one kernel that only waits for memory.
inline double StreamingCost(const Problem& problem) {
  return kLaunchMicroseconds + MemoryTime(problem);
}

}  // namespace relite::cuda
