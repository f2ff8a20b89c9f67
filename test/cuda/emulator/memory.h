// The emulated device's memory, which the host cannot touch, and pinned memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace relite::emulator {

inline constexpr int kPoison = 0xff;  // NaN in every float type.

// New memory is poisoned. Device memory ends as near an unmapped page as its alignment allows, and
// no address is used twice.
class Memory {
 public:
  Memory();

  // Null if there is no room.
  void* AllocateDevice(size_t bytes);
  void* AllocatePinned(size_t bytes);
  // False if that is not the start of a live allocation.
  bool FreeDevice(void* start);
  bool FreePinned(void* start);

  bool IsDevice(const void* start, size_t bytes) const { return Holds(device_, start, bytes); }
  bool IsPinned(const void* start, size_t bytes) const { return Holds(pinned_, start, bytes); }
  // Whether it is in the device's address range, allocated or not.
  bool IsDeviceAddress(const void* pointer) const;

  // Device memory is mapped only while queued work runs.
  void SetAccessible(bool accessible) const;

  int64_t device_bytes() const { return device_bytes_; }
  int64_t pinned_count() const { return std::ssize(pinned_); }

 private:
  using Allocations = std::map<const std::byte*, size_t>;
  static bool Holds(const Allocations& allocations, const void* start, size_t bytes);

  std::byte* range_;
  size_t used_;
  Allocations device_;
  Allocations pinned_;
  int64_t device_bytes_ = 0;
};

}  // namespace relite::emulator
