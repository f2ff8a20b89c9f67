// The floating-point control state under which models load and run. Even shapes depend on rounding.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include <cstdint>

namespace relite {

// Sets a mode for a scope, and gives the thread its own back afterwards.
class FloatMode {
 public:
  // kStandard rounds to nearest and traps no exception. kFlushDenormals also reads and writes
  // denormals as zero: they cost some CPUs over 100 cycles each.
#ifdef __x86_64__
  static constexpr uint32_t kStandard = 0x1f80;
  static constexpr uint32_t kFlushDenormals = kStandard | 0x8040;

  static uint32_t Current() { return _mm_getcsr(); }
#else
  static constexpr uint32_t kStandard = 0;
  static constexpr uint32_t kFlushDenormals = 1 << 24;

  static uint32_t Current() { return __builtin_arm_rsr64("fpcr"); }
#endif

  explicit FloatMode(uint32_t mode) : saved_(Current()) { Set(mode); }
  ~FloatMode() { Set(saved_); }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

  uint32_t saved() const { return saved_; }

 private:
#ifdef __x86_64__
  static void Set(uint32_t mode) { _mm_setcsr(mode); }
#else
  static void Set(uint32_t mode) { __builtin_arm_wsr64("fpcr", mode); }
#endif

  uint32_t saved_;
};

}  // namespace relite
