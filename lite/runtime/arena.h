// The memory for intermediate values and workspaces. Contexts may share one and take turns.
#pragma once

#include <functional>
#include <mutex>

#include "dnn/core/memory.h"

namespace relite {

using Allocator = std::function<Buffer(int64_t bytes)>;

class Arena {
 public:
  explicit Arena(Allocator allocator) : allocator_(std::move(allocator)) {}

  // Held for a whole run.
  std::mutex& mutex() { return mutex_; }

  // Returns at least `bytes`, with undefined contents.
  std::byte* Reserve(int64_t bytes) {
    if (!memory_ || bytes > capacity_) {
      memory_ = nullptr;  // The old and the new are never held together.
      capacity_ = std::max(bytes, kAlignment);
      memory_ = allocator_(capacity_);
    }
    return memory_.get();
  }

 private:
  Allocator allocator_;
  std::mutex mutex_;
  Buffer memory_;
  int64_t capacity_ = 0;
};

}  // namespace relite
