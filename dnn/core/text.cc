#include "dnn/core/text.h"

#include <fmt/format.h>

namespace relite {

std::string ToString(double value) { return fmt::format("{:g}", value); }

std::string Quoted(std::string_view name) {
  constexpr size_t kLongest = 200;
  return fmt::format("{:?}{}", name.substr(0, kLongest), name.size() > kLongest ? "..." : "");
}

}  // namespace relite
