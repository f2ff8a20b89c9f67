// Where both C APIs keep a thread's last error.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <string>

namespace relite {

// This thread's string for `Tag`. Exit handlers and static destructors run after a thread_local is
// destroyed, and still call in, so this one is only emptied when its thread ends.
template <typename Tag>
std::string& ThreadText() noexcept {
  struct Empty {
    void operator()(std::string* text) const { std::string().swap(*text); }
  };
  alignas(std::string) thread_local std::byte room[sizeof(std::string)];
  thread_local std::string* text = nullptr;
  if (text == nullptr) {
    text = new (room) std::string;
    thread_local const std::unique_ptr<std::string, Empty> at_end(text);
  }
  return *text;
}

}  // namespace relite
