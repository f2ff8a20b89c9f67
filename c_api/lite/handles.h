// A handle is a number that is looked up and never reused, because both clients destroy handles
// that they do not own or that are long gone.
#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "c_api/lite/boundary.h"

namespace relite::lite {

// Tensors and networks draw on one series, so that neither is taken for the other.
inline void* NewHandle() {
  static std::atomic<uintptr_t> last = 0x10000;
  return reinterpret_cast<void*>(last += 16);
}

enum class Owner { kCaller, kNetwork };

template <typename T>
class HandleTable {
 public:
  void* Add(std::shared_ptr<T> object, Owner owner = Owner::kCaller) {
    void* handle = NewHandle();
    const std::scoped_lock lock(mutex_);
    entries_.emplace(handle, Entry{std::move(object), owner});
    return handle;
  }

  std::shared_ptr<T> FindOrNull(void* handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(handle);
    return found != entries_.end() ? found->second.object : nullptr;
  }

  std::shared_ptr<T> Find(void* handle) {
    if (auto object = FindOrNull(handle)) return object;
    Fail("the ", T::kKind, " handle is ", handle == nullptr ? "null" : "unknown or destroyed");
  }

  // Null unless `owner` has such a handle.
  std::shared_ptr<T> Remove(void* handle, Owner owner = Owner::kCaller) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(handle);
    if (found == entries_.end() || found->second.owner != owner) return nullptr;
    return std::move(entries_.extract(found).mapped().object);
  }

 private:
  struct Entry {
    std::shared_ptr<T> object;
    Owner owner;
  };

  std::mutex mutex_;
  std::unordered_map<void*, Entry> entries_;
};

template <typename T>
HandleTable<T>& Handles() {
  return Global<HandleTable<T>>();
}

}  // namespace relite::lite
