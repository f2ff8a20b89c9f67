// The limit on the host memory that all of Relite holds in one process.
//
// Linux grants memory that it does not have, and kills the process that touches it. So memory is
// counted when it is asked for: by AllocateHost, and by the shipped library's operator new.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "dnn/core/memory.h"

namespace relite {

// Three quarters of the machine's memory, or of the lowest limit of the process's control groups.
// `root` is put in front of every path.
int64_t DefaultMemoryLimit(const std::string& root = "");

// 0 restores the default.
void SetMemoryLimit(int64_t bytes);
int64_t MemoryLimit();
int64_t MemoryInUse();

// Counts `bytes` as in use, or throws kOutOfMemory if that would pass the limit.
void ClaimMemory(int64_t bytes);
void ReleaseMemory(int64_t bytes) noexcept;

// Throws as ClaimMemory does, but counts nothing. It is for many blocks that are each too small to
// be counted.
void RequireMemory(int64_t bytes);

// Counts bytes for as long as it lives.
class MemoryClaim {
 public:
  explicit MemoryClaim(int64_t bytes) : bytes_(bytes) { ClaimMemory(bytes); }
  MemoryClaim(MemoryClaim&& other) noexcept : bytes_(std::exchange(other.bytes_, 0)) {}
  ~MemoryClaim() { ReleaseMemory(bytes_); }

 private:
  int64_t bytes_;
};

// As AllocateHost, for a caller that claims the parts which it touches.
Buffer AllocateUncounted(int64_t bytes);

}  // namespace relite
