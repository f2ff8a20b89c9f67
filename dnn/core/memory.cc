#include "dnn/core/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "dnn/core/dims.h"
#include "dnn/core/memory_limit.h"
#include "dnn/core/prefault.h"

namespace relite {
namespace {

constexpr int64_t kPage = 4096;

// Weights and arenas are streamed whole on every run, which small pages make TLB-bound.
Buffer MapHugePages(int64_t bytes, MemoryClaim claim) {
  const int64_t reserved = RoundUp(CheckedAdd(bytes, 2 * kHugePage), kPage) - kHugePage;
  void* mapping =
      mmap(nullptr, reserved, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const auto address = reinterpret_cast<intptr_t>(mapping);
  std::byte* start = static_cast<std::byte*>(mapping) + (RoundUp(address, kHugePage) - address);
  // Only advice: where the kernel refuses, small pages work as well.
  madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return {start,
          [mapping, reserved, claim = std::move(claim)](std::byte*) { munmap(mapping, reserved); }};
}

Buffer Allocate(int64_t bytes, MemoryClaim claim) {
  Buffer buffer;
  if (bytes >= kHugePage) {
    buffer = MapHugePages(bytes, std::move(claim));
  } else {
    void* start = std::aligned_alloc(kAlignment, RoundUp(std::max<int64_t>(bytes, 1), kAlignment));
    buffer = Buffer(static_cast<std::byte*>(start),
                    [claim = std::move(claim)](std::byte* block) { std::free(block); });
  }
  if (!buffer) Fail(ErrorCode::kOutOfMemory, "cannot allocate ", bytes, " bytes");
  return buffer;
}

}  // namespace

Buffer AllocateHost(int64_t bytes) { return Allocate(bytes, MemoryClaim(bytes)); }

Buffer AllocateUncounted(int64_t bytes) { return Allocate(bytes, MemoryClaim(0)); }

void DiscardPages(std::byte* start, int64_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const auto address = reinterpret_cast<intptr_t>(start);
  const int64_t skipped = RoundUp(address, page) - address;
  if (bytes > skipped) madvise(start + skipped, (bytes - skipped) / page * page, MADV_DONTNEED);
}

}  // namespace relite
