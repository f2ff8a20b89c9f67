// How much CPU time the control groups of this process allow it.
#pragma once

#include <optional>
#include <string>

namespace relite {

// In whole CPUs, rounded up: the lowest quota of the process's group and of those above it, in
// cgroup v1 or v2. Nothing if there is none, or if /proc or /sys does not tell. `root` is put in
// front of every path.
std::optional<int> CpuQuota(const std::string& root = "");

}  // namespace relite
