// Faults memory in ahead of filling it, in whichever way is fast on this machine right now.
#pragma once

#include <cstddef>
#include <cstdint>

namespace relite {

inline constexpr int64_t kHugePage = 2 << 20;

// For a part of a buffer of at least kHugePage bytes from AllocateHost. The part holds nothing yet,
// and is about to be written whole.
void Prefault(std::byte* start, int64_t bytes);

}  // namespace relite
