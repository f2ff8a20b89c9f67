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
  // Walks down the last entries. The way back is kept in the places that they leave empty.
  ~JsonTree() {
    for (Json above;;) {
      if (Json* last = LastOf(root)) {
        last->swap(above);
        above.swap(root);
      } else if (Json* way_back = LastOf(above)) {
        root = std::move(*way_back);
        DropLast(above);
        above.swap(root);
      } else {
        return;
      }
    }
  }

  Json root = Json::object();

 private:
  static Json* LastOf(Json& json) noexcept {
    if (auto* list = json.get_ptr<Json::array_t*>(); list != nullptr && !list->empty())
      return &list->back();
    auto* object = json.get_ptr<Json::object_t*>();
    return object != nullptr && !object->empty() ? &object->rbegin()->second : nullptr;
  }

  static void DropLast(Json& json) noexcept {
    if (auto* list = json.get_ptr<Json::array_t*>()) list->pop_back();
    if (auto* object = json.get_ptr<Json::object_t*>()) object->erase(std::prev(object->end()));
  }
};

}  // namespace relite
