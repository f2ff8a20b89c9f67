// The sizes that blocking aims at.
#pragma once

#include <cstdint>

namespace relite::cpu {

// One core's L2 cache on recent server CPUs. It is a constant so that the order of summation, and
// with it every bit of a result, is the same on all machines with one instruction set.
inline constexpr int64_t kL2Bytes = 1 << 20;

}  // namespace relite::cpu
