// The floating-point control state under which models load and run. Even shapes depend on rounding.
#pragma once

#include <xmmintrin.h>

#include <cstdint>

namespace relite {

// Sets a mode for a scope, and gives the thread its own back afterwards.
class FloatMode {
 public:
  // Round to nearest, with no exception trapped.
  static constexpr uint32_t kStandard = 0x1f80;
  // The same with denormals read and written as zero: they cost some CPUs over 100 cycles each.
  static constexpr uint32_t kFlushDenormals = kStandard | 0x8040;

  static uint32_t Current() { return _mm_getcsr(); }

  explicit FloatMode(uint32_t mode) : saved_(Current()) { _mm_setcsr(mode); }
  ~FloatMode() { _mm_setcsr(saved_); }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

  uint32_t saved() const { return saved_; }

 private:
  uint32_t saved_;
};

}  // namespace relite
