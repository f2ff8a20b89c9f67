// JSON that survives a lack of memory.
#pragma once

#include <nlohmann/json.hpp>

namespace relite {

// The library's destructor allocates for a list or an object that has entries, and so would end the
// process while a failed allocation unwinds. This empties them first. Build in place under `root`,
// since a temporary has the same fault.
struct JsonTree {
  using Json = nlohmann::json;

  JsonTree() = default;
  JsonTree(const JsonTree&) = delete;
  ~JsonTree() { Empty(root, kDeepest); }

  Json root = Json::object();

 private:
  // More than Relite writes. The library frees what a damaged file has below, without recursion.
  static constexpr int kDeepest = 8;

  static void Empty(Json& json, int levels) noexcept {
    if (levels == 0) return;
    if (auto* list = json.get_ptr<Json::array_t*>()) {
      for (Json& entry : *list) Empty(entry, levels - 1);
      list->clear();
    } else if (auto* object = json.get_ptr<Json::object_t*>()) {
      for (auto& [name, entry] : *object) Empty(entry, levels - 1);
      object->clear();
    }
  }
};

}  // namespace relite
