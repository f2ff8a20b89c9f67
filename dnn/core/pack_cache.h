// Weights rearranged for a kernel, shared by every plan and context of a model.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "dnn/core/tensor.h"

namespace relite {

// Threads can pack different sources at the same time. Once a source is packed, its own pages are
// given back if a WeightFile holds it.
class PackCache {
 public:
  // Above `budget` bytes, the oldest packs that no kernel holds are dropped.
  explicit PackCache(int64_t budget) : budget_(budget) {}

  // Returns the pack of `source` in `format`, which `fill` writes if there is none yet. `format`
  // and `variant` must say everything else that the bytes depend on. The source's earlier pack in
  // another format then lasts only while a kernel holds it. `fill` cannot be cancelled.
  Buffer Get(const Tensor& source, std::string_view format, int64_t bytes,
             const std::function<void(std::byte*)>& fill, int variant = 0);

  // The same for memory that `make` supplies, such as a device's.
  Buffer Keep(const Tensor& source, std::string_view format, int64_t bytes,
              const std::function<Buffer()>& make, int variant = 0);

  int64_t bytes() const;

 private:
  struct Entry {
    Buffer pack;
    uint64_t last_use;
    int variant;
    std::string format;
    Tensor source;  // Keeps the key's address from being used again.
    int64_t bytes;
  };

  Buffer Find(const Tensor& source, std::string_view format, int variant);
  Buffer Allocate(int64_t bytes);
  void DropUnused();

  const int64_t budget_;
  mutable std::mutex mutex_;
  std::unordered_multimap<const std::byte*, Entry> entries_;
  int64_t bytes_ = 0;
  int64_t next_sweep_ = 0;
  uint64_t clock_ = 0;
  Buffer slab_;
  int64_t slab_used_ = 0;
  // One is held while a pack is made, chosen by the source's address, so that none is made twice.
  std::array<std::mutex, 61> making_;
};

}  // namespace relite
