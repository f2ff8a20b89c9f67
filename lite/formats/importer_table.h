// A format's importers, by the name that the format gives the operator.
#pragma once

#include <initializer_list>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "lite/graph/graph.h"

namespace relite {

// An operator's outputs in the file's order. Those that an importer cannot compute are kNoValue or
// left off the end, which makes the operator unsupported only if the model uses them.
using Outputs = std::vector<ValueId>;

// A global of this type adds one family of operators to the table.
template <typename Source>
class ImporterTable {
 public:
  using Importer = Outputs (*)(Source&);

  ImporterTable(std::initializer_list<std::pair<const std::string_view, Importer>> family) {
    Entries().insert(family);
  }

  // Null if no family has the operator.
  static Importer Find(std::string_view name) {
    const auto found = Entries().find(name);
    return found == Entries().end() ? nullptr : found->second;
  }

  // Sorted.
  static std::vector<std::string_view> Names() {
    std::vector<std::string_view> names;
    for (const auto& [name, importer] : Entries()) names.push_back(name);
    return names;
  }

 private:
  static std::map<std::string_view, Importer>& Entries() {
    static auto& entries = *new std::map<std::string_view, Importer>;
    return entries;
  }
};

}  // namespace relite
