#include "dnn/core/control_groups.h"

#include <fstream>
#include <optional>
#include <sstream>

#include "dnn/core/text.h"

namespace relite {
namespace {

bool ListHas(const std::string& list, std::string_view controller) {
  return StrCat(",", list, ",").find(StrCat(",", controller, ",")) != std::string::npos;
}

// The lines are "id:controllers:path", and v2's has no controllers.
std::optional<std::string> OwnGroup(std::string_view controller, const std::string& root,
                                    bool is_v2) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (is_v2 ? controllers.empty() : ListHas(controllers, controller)) return path;
  }
  return std::nullopt;
}

// A line is "id parent device top mount_point options... - type source options". A container
// mounts only the part of the hierarchy from `top` down.
void AppendUnderMount(std::string_view controller, const std::string& root, const std::string& line,
                      std::vector<ControlGroup>& groups) {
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
  if (!is_v2 && !(type == "cgroup" && ListHas(options, controller))) return;

  const std::optional<std::string> group = OwnGroup(controller, root, is_v2);
  if (top == "/") top.clear();
  if (!group || !(*group + "/").starts_with(top + "/") || group->starts_with("/..")) return;
  for (std::string below = group->substr(top.size());; below.resize(below.rfind('/'))) {
    groups.push_back({StrCat(root, mount_point, below), is_v2});
    if (below.empty()) return;
  }
}

}  // namespace

std::vector<ControlGroup> ControlGroups(std::string_view controller, const std::string& root) {
  std::vector<ControlGroup> groups;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);)
    AppendUnderMount(controller, root, line, groups);
  return groups;
}

}  // namespace relite
