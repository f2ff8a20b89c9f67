#include "dnn/core/algorithm.h"

#include <unordered_map>
#include <vector>

namespace relite {
namespace {

// Written only while the library loads, and never destroyed.
auto& Registry() {
  static auto& registry = *new std::unordered_map<std::string_view, std::vector<Algorithm>>;
  return registry;
}

}  // namespace

std::span<const Algorithm> AlgorithmsOf(std::string_view op_name) {
  const auto found = Registry().find(op_name);
  if (found == Registry().end()) return {};
  return found->second;
}

void AddAlgorithm(std::string_view op_name, const Algorithm& algorithm) {
  std::vector<Algorithm>& list = Registry()[op_name];
  list.insert(std::ranges::upper_bound(list, algorithm.name, {}, &Algorithm::name), algorithm);
}

}  // namespace relite
