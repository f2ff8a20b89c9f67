// What every LITE_* entry point needs: errors, logging, and calls into relite.h.
#pragma once

#include <lite-c/common_enum_c.h>
#include <relite.h>

#include <memory>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>

#include "c_api/owned.h"

namespace relite::lite {

template <typename... Parts>
std::string StrCat(const Parts&... parts) {
  std::ostringstream text;
  text.exceptions(std::ios::badbit);  // Otherwise a lack of memory would cut the text short.
  (text << ... << parts);
  return text.str();
}

template <typename... Parts>
[[noreturn]] void Fail(const Parts&... parts) {
  throw std::runtime_error(StrCat(parts...));
}

template <typename... Parts>
void Require(bool condition, const Parts&... parts) {
  if (!condition) Fail(parts...);
}

// Puts `context` in front of the message of a failure in `body`.
template <typename Body, typename... Parts>
auto InContext(const Body& body, const Parts&... context) {
  try {
    return body();
  } catch (const std::runtime_error& error) {
    Fail(context..., ": ", error.what());
  }
}

// Records the exception in flight for LITE_get_last_error.
void RecordCurrentException() noexcept;

template <typename Body>
int Guard(const Body& body) noexcept {
  try {
    body();
    return 0;
  } catch (...) {
    RecordCurrentException();
    return -1;
  }
}

// Dereferences an argument that must not be null.
template <typename T>
T& Need(T* pointer, const char* name) {
  Require(pointer != nullptr, "the argument `", name, "` is null");
  return *pointer;
}

inline std::string NeedText(const char* text, const char* name) { return &Need(text, name); }

// The pointer of an empty list may be anything; Rust's is 8.
template <typename T>
std::span<const T> NeedList(const T* values, size_t count, const char* name) {
  return {count > 0 ? &Need(values, name) : nullptr, count};
}

// One line of valid UTF-8, with control characters and other bytes as \xNN. Paths and models can
// put anything into a message, which both clients decode strictly and may print on a terminal.
std::string Printable(std::string_view text);

void Log(LiteLogLevel level, const std::string& message);

// The one T of the process. It is never destroyed, as clients call in while they exit.
template <typename T>
T& Global() {
  static T& instance = *new T;
  return instance;
}

}  // namespace relite::lite
