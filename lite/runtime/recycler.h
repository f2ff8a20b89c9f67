// Takes back the memory of a large output when its new owner lets go, for the next run. The
// system would map it afresh, and clear every page on its first use.
#pragma once

#include <atomic>
#include <memory>

#include "dnn/core/memory.h"
#include "dnn/core/prefault.h"

namespace relite {

// Holds one buffer at most. What it lends may be released on any thread, and may outlive it.
class Recycler {
 public:
  Buffer Allocate(int64_t bytes) {
    if (const auto spare = shelf_ ? shelf_->Swap(nullptr) : nullptr; spare && spare->bytes == bytes)
      return spare->memory;
    return AllocateHost(bytes);
  }

  // `memory` is from Allocate(bytes).
  Buffer Lend(const Buffer& memory, int64_t bytes) {
    if (bytes < kHugePage) return memory;  // The C library recycles these.
    if (!shelf_) shelf_ = std::make_shared<Shelf>();
    const auto loan = std::make_shared<Loan>(nullptr, shelf_);
    loan->block = std::make_unique<Block>(memory, bytes);
    return {loan, memory.get()};
  }

 private:
  struct Block {
    Buffer memory;
    int64_t bytes;
  };

  // Without a lock, which a forked child could find taken.
  struct Shelf {
    ~Shelf() { Swap(nullptr); }
    std::unique_ptr<Block> Swap(std::unique_ptr<Block> block) {
      return std::unique_ptr<Block>(held.exchange(block.release()));
    }
    std::atomic<Block*> held = nullptr;
  };

  struct Loan {
    ~Loan() {
      if (const std::shared_ptr<Shelf> alive = shelf.lock()) alive->Swap(std::move(block));
    }
    std::unique_ptr<Block> block;
    std::weak_ptr<Shelf> shelf;
  };

  std::shared_ptr<Shelf> shelf_;
};

}  // namespace relite
