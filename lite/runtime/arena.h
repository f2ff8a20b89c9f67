// The memory for intermediate values and workspaces. Contexts may share one and take turns.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "lite/plan/plan.h"

namespace relite {

// With a device, memory that is not on it has to be pinned.
using Allocator = std::function<Buffer(const Device* device, bool on_device, int64_t bytes)>;

Buffer DefaultAllocator(const Device* device, bool on_device, int64_t bytes);

class Arena {
 public:
  Arena(const Device* device, Allocator allocator)
      : device_(device), allocator_(std::move(allocator)) {}
  ~Arena();

  const Device* device() const { return device_; }

  // Held for a whole run, and for the calls below. A run from inside a callback of another one
  // would wait for itself, and fails instead. So does one in a child that was forked during a run.
  void lock();
  void unlock();

  // Returns at least `bytes`, with undefined contents. It first waits for an unfinished run, unless
  // the new one only enqueues work on the same stream, `queue`, and so follows it anyway.
  PerArena<std::byte*> Reserve(const PerArena<int64_t>& bytes, const Stream* queue);

  // Frees the memory, once an unfinished run is done with it.
  void Trim();

  // A run has returned with work left on this stream, up to its last mark.
  void SetUnfinished(std::shared_ptr<const Stream> stream) { unfinished_ = std::move(stream); }

 private:
  const Device* device_;
  Allocator allocator_;
  // 0 when free, and otherwise 1 + the ForkDepth() of the process that took it.
  std::atomic<int> taken_ = 0;
  std::atomic<std::thread::id> holder_;
  PerArena<Buffer> memory_;
  PerArena<int64_t> capacity_;
  std::shared_ptr<const Stream> unfinished_;
};

// For the paths that already have an error to report, or nobody to report one to.
void WaitQuietly(const Stream& stream, bool mark_first) noexcept;

}  // namespace relite
