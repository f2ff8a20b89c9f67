// Weights rearranged for a kernel, shared by every plan and context of a model.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "dnn/core/tensor.h"

namespace relite {

class PackCache {
 public:
  // Above `budget` bytes, the oldest packs that no kernel holds are dropped.
  explicit PackCache(int64_t budget) : budget_(budget) {}

  // Returns the pack of `source` in `format`, which `fill` writes if there is none yet. `format`
  // must say everything else that the bytes depend on.
  Buffer Get(const Tensor& source, const std::string& format, int64_t bytes,
             const std::function<void(std::byte*)>& fill);

  // The same for memory that `make` supplies, such as a device's.
  Buffer Keep(const Tensor& source, const std::string& format, int64_t bytes,
              const std::function<Buffer()>& make);

  int64_t bytes() const;

 private:
  struct Entry {
    Buffer source;  // Keeps the key's address from being used again.
    Buffer pack;
    int64_t bytes;
    uint64_t last_use;
  };

  Buffer Allocate(int64_t bytes);
  void DropUnused();

  const int64_t budget_;
  mutable std::mutex mutex_;
  std::map<std::pair<const std::byte*, std::string>, Entry> entries_;
  int64_t bytes_ = 0;
  int64_t next_sweep_ = 0;
  uint64_t clock_ = 0;
  Buffer slab_;
  int64_t slab_used_ = 0;
};

}  // namespace relite
