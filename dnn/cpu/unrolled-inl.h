// A loop that leaves no loop. Included once for each instruction set.
#if defined(RELITE_DNN_CPU_UNROLLED_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELITE_DNN_CPU_UNROLLED_INL_H_
#undef RELITE_DNN_CPU_UNROLLED_INL_H_
#else
#define RELITE_DNN_CPU_UNROLLED_INL_H_
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace relite::cpu::HWY_NAMESPACE {

// Calls body(i) for each i below kCount. The arrays of vectors that i indexes stay in registers.
template <int kCount, typename Body>
HWY_INLINE void Unrolled(const Body& body) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    [[clang::always_inline]] body(i);
  }
}

}  // namespace relite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
