// A relite_context with what its options point to: the caller's callbacks and a shared arena.
#pragma once

#include <atomic>
#include <mutex>

#include "c_api/lite/model.h"

namespace relite::lite {

struct Allocator {
  LiteAllocate allocate;
  LiteFree release;
  std::atomic<bool> was_called = false;
};

// The networks that keep intermediate values in the same memory.
struct ArenaGroup {
  struct Member {
    relite_context* context;
    DLDevice device;
  };

  std::mutex mutex;
  std::vector<Member> members;
  // An arena outlives the network whose allocator it uses.
  std::vector<std::shared_ptr<Allocator>> allocators;
};

// The choices that LITE_ALGO_PROFILE has made in this process.
class PersistentCache {
 public:
  void Set(const std::string& path, bool always_sync);
  void Dump(const std::string& path);
  // Writes any news to the file that was set with `always_sync`.
  void Sync();
  const relite_tuning* tuning() const { return tuning_.get(); }

 private:
  std::string Contents() const;

  const Owned<relite_tuning> tuning_ = Create<relite_tuning>(relite_tuning_create);
  std::mutex mutex_;
  std::string synced_path_;
  std::string synced_contents_;
};

// The settings that a context is made with, besides the config.
struct Choices {
  bool operator==(const Choices&) const = default;

  unsigned strategy = LITE_ALGO_HEURISTIC;
  size_t workspace_limit = SIZE_MAX;
  bool equal_batch_items = false;
  // A new pointer for each time that it is set, so that it runs again.
  std::shared_ptr<const LiteThreadAffinityCallback> affinity;
  std::shared_ptr<Allocator> allocator;
  std::shared_ptr<ArenaGroup> arena = std::make_shared<ArenaGroup>();
};

class Context {
 public:
  Context(const Model& model, const Config& config, Choices choices);
  Context(const Context&) = delete;
  ~Context();

  relite_context* get() const { return context_.get(); }
  const Choices& choices() const { return choices_; }
  // Callers count on an allocation by the end of the first run, even one that needs no memory.
  void EnsureAllocatorWasCalled() const;

 private:
  Owned<relite_options> MakeOptions(DLDevice device);

  const Choices choices_;
  const int threads_;
  Owned<relite_context> context_;
};

}  // namespace relite::lite
