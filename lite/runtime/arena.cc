#include "lite/runtime/arena.h"

#include <utility>

#include "dnn/core/fork_guard.h"

namespace relite {

Buffer DefaultAllocator(const Device* device, bool on_device, int64_t bytes) {
  if (device == nullptr) return AllocateHost(bytes);
  return on_device ? device->allocate(bytes) : device->allocate_pinned(bytes);
}

Arena::~Arena() {
  if (unfinished_) WaitQuietly(*unfinished_, false);
}

void Arena::lock() {
  Require(holder_ != std::this_thread::get_id(),
          "a context cannot run from inside a run that shares its arena");
  const int here = 1 + ForkDepth();
  for (int seen = 0; !taken_.compare_exchange_strong(seen, here); seen = 0) {
    Require(seen == here,
            "the arena was in a run when this process was forked; make a new context");
    taken_.wait(seen);
  }
  holder_ = std::this_thread::get_id();
}

void Arena::unlock() {
  holder_ = std::thread::id();
  taken_ = 0;
  taken_.notify_one();
}

PerArena<std::byte*> Arena::Reserve(const PerArena<int64_t>& bytes, const Stream* queue) {
  const bool grows = bytes.host > capacity_.host || bytes.device > capacity_.device;
  if (unfinished_ && (grows || unfinished_.get() != queue))
    std::exchange(unfinished_, nullptr)->wait();
  for (const bool on_device : {false, true}) {
    if (bytes[on_device] <= capacity_[on_device]) continue;
    // The old and the new are never held together.
    memory_[on_device] = nullptr;
    capacity_[on_device] = 0;
    memory_[on_device] = allocator_(device_, on_device, bytes[on_device]);
    capacity_[on_device] = bytes[on_device];
  }
  return {memory_.host.get(), memory_.device.get()};
}

void Arena::Trim() {
  if (unfinished_) std::exchange(unfinished_, nullptr)->wait();
  memory_ = {};
  capacity_ = {};
}

void WaitQuietly(const Stream& stream, bool mark_first) noexcept {
  try {
    if (mark_first) stream.mark();
    stream.wait();
  } catch (...) {
    return;
  }
}

}  // namespace relite
