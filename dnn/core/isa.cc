#include "dnn/core/isa.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "dnn/core/error.h"

namespace relite {

#ifdef __x86_64__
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

std::string CpuName() {
  std::array<unsigned, 13> words = {};  // The last one ends the text.
  for (unsigned part = 0; part < 3; ++part) {
    unsigned* word = &words[4 * part];
    __get_cpuid(0x80000002 + part, word, word + 1, word + 2, word + 3);
  }
  // Virtual machines often hide the model in the name, but not in the signature.
  unsigned signature = 0;
  unsigned unused = 0;
  __get_cpuid(1, &signature, &unused, &unused, &unused);
  return StrCat(reinterpret_cast<const char*>(words.data()), " (", signature, ")");
}
#else
Isa MachineIsa() { return Isa::kBaseline; }  // Every AArch64 CPU has NEON.

std::string CpuName() {
  std::string id;  // Holds the maker, the part and its revision.
  std::ifstream("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1") >> id;
  return StrCat("AArch64 (", id, ")");
}
#endif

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
