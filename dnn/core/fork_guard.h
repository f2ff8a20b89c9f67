// Tells a forked child from its parent, and keeps it from inheriting a lock that a thread holds.
#pragma once

#include <mutex>

namespace relite {

// How many forks lie between the process that loaded this code and the current one.
int ForkDepth();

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
