#include "test/cuda/emulator/memory.h"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace relite::emulator {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kAlignment = 256;
constexpr size_t kRangeBytes = size_t{256} << 30;
constexpr size_t kLargestPinned = size_t{4} << 30;

size_t RoundUp(size_t bytes, size_t step) { return (bytes + step - 1) / step * step; }

void Expect(bool succeeded, const char* call) {
  if (succeeded) return;
  std::perror(call);
  std::abort();
}

struct Pages {
  Pages(const void* start, size_t size) {
    const size_t offset = reinterpret_cast<uintptr_t>(start) % kPage;
    first = const_cast<std::byte*>(static_cast<const std::byte*>(start)) - offset;
    bytes = RoundUp(offset + size, kPage);
  }
  void Protect(int access) const { Expect(mprotect(first, bytes, access) == 0, "mprotect"); }

  std::byte* first;
  size_t bytes;
};

}  // namespace

Memory::Memory() : used_(16 * kPage) {
  range_ = static_cast<std::byte*>(
      mmap(nullptr, kRangeBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  Expect(range_ != MAP_FAILED, "mmap");
}

void* Memory::AllocateDevice(size_t bytes) {
  if (bytes + 2 * kPage > kRangeBytes - used_) return nullptr;
  used_ += RoundUp(bytes, kPage);
  std::byte* start = range_ + used_ - RoundUp(bytes, kAlignment);
  used_ += kPage;
  const Pages pages(start, bytes);
  pages.Protect(PROT_READ | PROT_WRITE);
  std::memset(pages.first, kPoison, pages.bytes);
  pages.Protect(PROT_NONE);
  device_[start] = bytes;
  device_bytes_ += static_cast<int64_t>(bytes);
  return start;
}

bool Memory::FreeDevice(void* start) {
  const auto node = device_.extract(static_cast<std::byte*>(start));
  if (!node) return false;
  const Pages pages(start, node.mapped());
  Expect(madvise(pages.first, pages.bytes, MADV_DONTNEED) == 0, "madvise");
  device_bytes_ -= static_cast<int64_t>(node.mapped());
  return true;
}

void* Memory::AllocatePinned(size_t bytes) {
  void* start = bytes <= kLargestPinned ? std::malloc(bytes) : nullptr;
  if (start == nullptr) return nullptr;
  pinned_[static_cast<std::byte*>(start)] = bytes;
  return std::memset(start, kPoison, bytes);
}

bool Memory::FreePinned(void* start) {
  if (pinned_.erase(static_cast<std::byte*>(start)) == 0) return false;
  std::free(start);
  return true;
}

bool Memory::IsDeviceAddress(const void* pointer) const {
  return reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(range_) < kRangeBytes;
}

void Memory::SetAccessible(bool accessible) const {
  for (const auto& [start, bytes] : device_)
    Pages(start, bytes).Protect(accessible ? PROT_READ | PROT_WRITE : PROT_NONE);
}

bool Memory::Holds(const Allocations& allocations, const void* start, size_t bytes) {
  const auto* first = static_cast<const std::byte*>(start);
  auto found = allocations.upper_bound(first);
  if (found == allocations.begin()) return false;
  --found;
  return bytes <= found->second &&
         static_cast<size_t>(first - found->first) <= found->second - bytes;
}

}  // namespace relite::emulator
