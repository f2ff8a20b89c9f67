// Keeps a lock that several threads share from being inherited, locked, by a forked child.
#pragma once

#include <mutex>

namespace relite {

// Holds a mutex for a scope. A fork in another thread waits until no such scope is open. They nest.
class ForkSafeLock {
 public:
  explicit ForkSafeLock(std::mutex& mutex);
  ForkSafeLock(const ForkSafeLock&) = delete;
  ~ForkSafeLock();

 private:
  std::mutex& mutex_;
};

}  // namespace relite
