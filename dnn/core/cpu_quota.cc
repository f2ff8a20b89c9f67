#include "dnn/core/cpu_quota.h"

#include <fstream>
#include <limits>
#include <sstream>

#include "dnn/core/dims.h"

namespace relite {
namespace {

constexpr int64_t kNoQuota = std::numeric_limits<int>::max();

bool ListHasCpu(const std::string& list) {
  return StrCat(",", list, ",").find(",cpu,") != std::string::npos;
}

// The lines are "id:controllers:path", and v2's has no controllers.
std::optional<std::string> OwnGroup(const std::string& root, bool is_v2) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (is_v2 ? controllers.empty() : ListHasCpu(controllers)) return path;
  }
  return std::nullopt;
}

// No limit reads "max" in v2 and -1 in v1.
int64_t QuotaOf(const std::string& folder, bool is_v2) {
  int64_t quota = 0;
  int64_t period = 0;
  if (is_v2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? CeilDiv(quota, period) : kNoQuota;
}

// A line is "id parent device top mount_point options... - type source options". A container
// mounts only the part of the hierarchy from `top` down.
int64_t QuotaUnderMount(const std::string& root, const std::string& line) {
  std::istringstream fields(line);
  std::string skipped;
  std::string top;
  std::string mount_point;
  std::string type;
  std::string options;
  fields >> skipped >> skipped >> skipped >> top >> mount_point;
  while (fields && skipped != "-") fields >> skipped;
  fields >> type >> skipped >> options;
  const bool is_v2 = type == "cgroup2";
  if (!is_v2 && !(type == "cgroup" && ListHasCpu(options))) return kNoQuota;

  const std::optional<std::string> group = OwnGroup(root, is_v2);
  if (top == "/") top.clear();
  if (!group || !(*group + "/").starts_with(top + "/") || group->starts_with("/.."))
    return kNoQuota;
  int64_t lowest = kNoQuota;
  for (std::string below = group->substr(top.size());; below.resize(below.rfind('/'))) {
    lowest = std::min(lowest, QuotaOf(StrCat(root, mount_point, below), is_v2));
    if (below.empty()) return lowest;
  }
}

}  // namespace

std::optional<int> CpuQuota(const std::string& root) {
  int64_t lowest = kNoQuota;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);)
    lowest = std::min(lowest, QuotaUnderMount(root, line));
  return lowest < kNoQuota ? std::optional(static_cast<int>(lowest)) : std::nullopt;
}

}  // namespace relite
