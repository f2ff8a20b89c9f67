// What every entry point of relite.h needs: exceptions become statuses.
#pragma once

#include <span>

#include "c_api/relite/relite.h"
#include "dnn/core/cancellation.h"
#include "dnn/core/error.h"

namespace relite {

// Records the exception in flight for relite_last_error.
relite_status StatusOfCurrentException() noexcept;

template <typename Body>
relite_status Guard(const Body& body) noexcept {
  // A call from a callback is no part of the run or the load that made it.
  const Cancellation::Scope apart(nullptr);
  try {
    body();
    return RELITE_OK;
  } catch (...) {
    return StatusOfCurrentException();
  }
}

// Dereferences an argument that must not be null.
template <typename T>
T& Need(T* pointer, const char* name) {
  Require(pointer != nullptr, "the argument `", name, "` is null");
  return *pointer;
}

inline std::string_view NeedText(const char* text, const char* name) { return &Need(text, name); }

template <typename T>
std::span<const T> NeedList(const T* values, size_t count, const char* name) {
  return {count > 0 ? &Need(values, name) : nullptr, count};
}

// For relite_string_destroy.
inline char* NewString(const std::string& text) {
  char* copy = new char[text.size() + 1]();
  text.copy(copy, text.size());
  return copy;
}

// Writes an out-parameter that may be null.
template <typename T, typename Value>
void Report(T* out, const Value& value) {
  if (out != nullptr) *out = value;
}

}  // namespace relite
