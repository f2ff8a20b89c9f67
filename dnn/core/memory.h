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

}  // namespace relite
