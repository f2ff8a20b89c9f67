// Finds the control groups that restrict this process.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace relite {

struct ControlGroup {
  std::string folder;
  bool is_v2;
};

// The process's groups for a controller such as "cpu", and those above them. None if /proc does not
// tell. `root` is put in front of every path.
std::vector<ControlGroup> ControlGroups(std::string_view controller, const std::string& root);

}  // namespace relite
