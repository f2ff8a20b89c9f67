// Where both C APIs keep a thread's last error.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <new>
#include <optional>
#include <string>

namespace relite {

// This thread's string for `Tag`. Exit handlers and static destructors run after a thread_local is
// destroyed, and still call in, so this one is only emptied when its thread ends. A key does that,
// because the C library aborts when it has no memory to register a thread_local's destructor.
template <typename Tag>
std::string& ThreadText() noexcept {
  static const std::optional<pthread_key_t> at_end = [] {
    const auto empty = [](void* text) { std::string().swap(*static_cast<std::string*>(text)); };
    pthread_key_t key = {};
    return pthread_key_create(&key, empty) == 0 ? std::optional(key) : std::nullopt;
  }();
  alignas(std::string) thread_local std::byte room[sizeof(std::string)];
  thread_local std::string* text = nullptr;
  if (text == nullptr) text = new (room) std::string;
  if (at_end) pthread_setspecific(*at_end, text);
  return *text;
}

}  // namespace relite
