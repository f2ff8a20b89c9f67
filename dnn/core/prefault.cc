#include "dnn/core/prefault.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <ctime>

#include "dnn/core/dims.h"

namespace relite {
namespace {

using Clock = std::chrono::steady_clock;

// MADV_POPULATE_WRITE, which older C libraries do not name. Older kernels refuse it harmlessly.
constexpr int kPopulateForWriting = 23;

// A huge page normally takes 0.1 ms. It takes many times as long as 512 small ones where the kernel
// has to compact memory for it, or where a hypervisor has taken the free ones back.
constexpr std::chrono::microseconds kSlowFault{1500};
constexpr std::chrono::seconds kPause{1};
std::atomic<Clock::time_point> use_small_pages_until;

std::chrono::nanoseconds ThreadTime() {
  timespec now = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

// The system may still merge them into huge ones later.
void FaultSmallPages(std::byte* start, int64_t bytes) {
  const int64_t before = reinterpret_cast<intptr_t>(start) % sysconf(_SC_PAGESIZE);
  for (const int advice : {MADV_NOHUGEPAGE, kPopulateForWriting, MADV_HUGEPAGE})
    madvise(start - before, before + bytes, advice);
}

}  // namespace

void Prefault(std::byte* start, int64_t bytes) {
  const auto address = reinterpret_cast<intptr_t>(start);
  for (int64_t done = 0; done < bytes; done = RoundUp(address + done + 1, kHugePage) - address) {
    if (Clock::now() < use_small_pages_until.load(std::memory_order_relaxed))
      return FaultSmallPages(start + done, bytes - done);
    const std::chrono::nanoseconds before = ThreadTime();
    *static_cast<volatile std::byte*>(start + done) = std::byte{0};
    if (ThreadTime() - before > kSlowFault)
      use_small_pages_until.store(Clock::now() + kPause, std::memory_order_relaxed);
  }
}

}  // namespace relite
