#include "dnn/core/cpu_quota.h"

#include <fstream>
#include <limits>

#include "dnn/core/control_groups.h"
#include "dnn/core/dims.h"

namespace relite {
namespace {

constexpr int64_t kNoQuota = std::numeric_limits<int>::max();

// No limit reads "max" in v2 and -1 in v1.
int64_t QuotaOf(const ControlGroup& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (group.is_v2) {
    std::ifstream(group.folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(group.folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(group.folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? CeilDiv(quota, period) : kNoQuota;
}

}  // namespace

std::optional<int> CpuQuota(const std::string& root) {
  int64_t lowest = kNoQuota;
  for (const ControlGroup& group : ControlGroups("cpu", root))
    lowest = std::min(lowest, QuotaOf(group));
  return lowest < kNoQuota ? std::optional(static_cast<int>(lowest)) : std::nullopt;
}

}  // namespace relite
