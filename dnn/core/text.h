// Builds messages from strings, numbers and anything that has a ToString overload.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

namespace relite {

std::string ToString(double value);

template <typename T>
void Append(std::string& text, const T& part) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    text += std::string_view(part);
  } else if constexpr (std::is_integral_v<T>) {
    text += std::to_string(part);
  } else {
    text += ToString(part);
  }
}

template <typename... Parts>
std::string StrCat(const Parts&... parts) {
  std::string text;
  (Append(text, parts), ...);
  return text;
}

template <typename Range>
std::string Join(const Range& parts, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) text += separator;
    Append(text, part);
    first = false;
  }
  return text;
}

// Quotes a name from a file or a caller. Control characters and bytes that are not UTF-8 are
// escaped and a very long name is cut, so the message stays one line of valid text.
std::string Quoted(std::string_view name);

}  // namespace relite
