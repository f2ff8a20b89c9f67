// The library's own operator new, which counts large blocks against the memory limit: the copies
// that references work on, the tables of kernels, and the lists of a graph. The library has a
// private C++ runtime and exports none of this, so the host program's allocations are not affected.

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "dnn/core/memory_limit.h"

namespace {

// Planning makes thousands of smaller blocks. Some of those also cross to a plug-in, whose operator
// delete would not take them off the count.
constexpr size_t kSmallestCounted = 16 << 10;
// Below this, malloc's rounding cannot reach that size, so it need not be asked.
constexpr size_t kSurelySmall = kSmallestCounted / 4;

// The size that malloc reports is the only one that every form of delete can know.
int64_t CountedSize(void* block) {
  const size_t bytes = malloc_usable_size(block);
  return bytes < kSmallestCounted ? 0 : static_cast<int64_t>(bytes);
}

}  // namespace

// The runtime's array and nothrow forms call these. A refusal is an Error, which names the limit.
void* operator new(size_t bytes) {
  if (bytes >= kSmallestCounted)
    relite::RequireMemory(static_cast<int64_t>(std::min<size_t>(bytes, INT64_MAX)));
  void* block = std::malloc(std::max<size_t>(bytes, 1));
  if (block == nullptr) throw std::bad_alloc();
  if (bytes < kSurelySmall) return block;
  try {
    if (const int64_t counted = CountedSize(block)) relite::ClaimMemory(counted);
  } catch (...) {
    std::free(block);
    throw;
  }
  return block;
}

void operator delete(void* block) noexcept {
  if (const int64_t counted = CountedSize(block)) relite::ReleaseMemory(counted);
  std::free(block);
}

void operator delete(void* block, size_t bytes) noexcept {
  if (bytes < kSurelySmall) return std::free(block);
  operator delete(block);
}
