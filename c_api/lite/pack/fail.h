// The errors of this package.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace relite::pack {

[[noreturn]] inline void Fail(const std::string& message) { throw std::runtime_error(message); }

// A name from a file, kept short and printable.
inline std::string Quoted(std::string_view name) {
  constexpr size_t kLongest = 100;
  std::string text(name.substr(0, kLongest));
  for (char& byte : text) {
    if (byte < ' ' || byte > '~') byte = '?';
  }
  return '"' + text + (name.size() > kLongest ? "...\"" : "\"");
}

}  // namespace relite::pack
