#include "dnn/core/isa.h"

#include <algorithm>
#include <cstdlib>

#include "dnn/core/error.h"

namespace relite {

Isa MachineIsa() {
  // Every feature that Highway lets the compiler use for its AVX2 and AVX3 targets. The builtin
  // also checks that the operating system saves the registers.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("f16c") && __builtin_cpu_supports("bmi") &&
                    __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("aes") &&
                    __builtin_cpu_supports("pclmul");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  if (!avx2) return Isa::kBaseline;
  return avx512 ? Isa::kAvx512 : Isa::kAvx2;
}

Isa DefaultIsa() {
  const char* cap = std::getenv("RELITE_ISA");
  if (cap == nullptr || *cap == '\0') return MachineIsa();
  constexpr auto kNames = EnumNames(Isa{});
  const auto* found = std::ranges::find(kNames, cap);
  if (found == kNames.end()) {
    Fail(ErrorCode::kInvalidArgument, "RELITE_ISA is ", Quoted(cap), ", but must be one of ",
         Join(kNames));
  }
  return std::min(MachineIsa(), static_cast<Isa>(found - kNames.begin()));
}

}  // namespace relite
