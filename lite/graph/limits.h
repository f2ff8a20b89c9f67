// The largest models that load and run. docs/limits.md states these.
#pragma once

#include <cstdint>

namespace relite {

inline constexpr int64_t kMostNodes = 1'000'000;
// Of one value in a run. The memory limit misses a broadcast, which takes no memory.
inline constexpr int64_t kMostElements = int64_t{1} << 36;
inline constexpr int64_t kDefaultLoopLimit = 10'000'000;

// Throws unless a graph of this size is within kMostNodes and the memory limit.
void RequireRoomForNodes(int64_t count);

}  // namespace relite
