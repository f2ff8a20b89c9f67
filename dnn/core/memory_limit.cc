#include "dnn/core/memory_limit.h"

#include <sys/sysinfo.h>

#include <algorithm>
#include <atomic>
#include <fstream>

#include "dnn/core/control_groups.h"
#include "dnn/core/error.h"

namespace relite {
namespace {

std::atomic<int64_t> limit = 0;  // 0 until the default is first needed.
std::atomic<int64_t> in_use = 0;

// The rest is for the host program, and for what is not counted.
int64_t ShareOf(int64_t bytes) { return bytes - bytes / 4; }

int64_t MachineMemory() {
  struct sysinfo machine = {};
  return sysinfo(&machine) == 0 ? static_cast<int64_t>(machine.totalram * machine.mem_unit)
                                : INT64_MAX;
}

void RequireRoom(int64_t bytes, int64_t used, int64_t most) {
  if (bytes <= most - used) return;
  Fail(ErrorCode::kOutOfMemory, "another ", bytes, " bytes would pass the memory limit of ", most,
       " bytes, of which ", used, " are in use");
}

}  // namespace

int64_t DefaultMemoryLimit(const std::string& root) {
  int64_t lowest = MachineMemory();
  for (const ControlGroup& group : ControlGroups("memory", root)) {
    int64_t bytes = 0;  // No limit reads "max" in v2, and a huge number in v1.
    std::ifstream(group.folder + (group.is_v2 ? "/memory.max" : "/memory.limit_in_bytes")) >> bytes;
    if (bytes > 0) lowest = std::min(lowest, bytes);
  }
  return ShareOf(lowest);
}

void SetMemoryLimit(int64_t bytes) { limit = bytes; }

int64_t MemoryLimit() {
  int64_t current = limit.load(std::memory_order_relaxed);
  if (current > 0) return current;
  // Reading the groups allocates, and so can come back here. The machine's figure serves meanwhile.
  int64_t interim = ShareOf(MachineMemory());
  if (!limit.compare_exchange_strong(current, interim)) return current;
  try {
    const int64_t found = DefaultMemoryLimit();
    return limit.compare_exchange_strong(interim, found) || interim == 0 ? found : interim;
  } catch (...) {
    limit.compare_exchange_strong(interim, 0);
    throw;
  }
}

int64_t MemoryInUse() { return in_use.load(std::memory_order_relaxed); }

void ClaimMemory(int64_t bytes) {
  const int64_t most = MemoryLimit();
  int64_t used = MemoryInUse();
  do {
    RequireRoom(bytes, used, most);
  } while (!in_use.compare_exchange_weak(used, used + bytes, std::memory_order_relaxed));
}

void ReleaseMemory(int64_t bytes) noexcept {
  if (bytes != 0) in_use.fetch_sub(bytes, std::memory_order_relaxed);
}

void RequireMemory(int64_t bytes) { RequireRoom(bytes, MemoryInUse(), MemoryLimit()); }

}  // namespace relite
