// Memory for a kernel under test, which shows accesses beyond it.
#pragma once

#include <vector>

#include "dnn/core/handle.h"

namespace relite::test {

// Poisoned memory on the handle's device, with an image on the host.
//
// On the CPU the two are the same, and lie between two unmapped pages, pushed against one of them.
// On a device it is an allocation of its own, so that the emulator or a sanitizer sees an overrun.
// With `at_start`, more poison follows it there, and with an `offset`, some precedes it.
class Fenced {
 public:
  Fenced(const Handle& handle, int64_t bytes, bool at_start, int64_t offset);

  std::byte* host() const { return host_; }
  std::byte* address() const { return device_ ? device_.get() + offset_ : host_; }

  // Makes the image what the kernel sees.
  void Send();
  // The reverse. Returns whether anything changed, and fails if the poison around it did.
  bool Fetch();

  bool is_all_poison() const;

 private:
  std::shared_ptr<const Stream> stream_;
  int64_t bytes_;
  int64_t offset_;
  int64_t total_;  // With the poison on both sides.
  Buffer mapping_;
  Buffer device_;
  std::byte* host_;
  std::vector<std::byte> sent_;
};

}  // namespace relite::test
