// Host memory for tensors, packed weights and arenas.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace relite {

// A cache line, and the widest vector.
inline constexpr int64_t kAlignment = 64;

using Buffer = std::shared_ptr<std::byte>;

// Uninitialized, aligned to kAlignment, and never null. Throws kOutOfMemory.
Buffer AllocateHost(int64_t bytes);

// Gives the whole pages within a part of such memory back to the system. Their contents are lost.
void DiscardPages(std::byte* start, int64_t bytes);

}  // namespace relite
