// A file's contents, at any alignment.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace relite {

using Bytes = std::span<const std::byte>;

inline std::string_view AsText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace relite
