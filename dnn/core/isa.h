// The instruction sets that CPU kernels are compiled for.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace relite {

enum class Isa { kBaseline, kAvx2, kAvx512 };

constexpr auto EnumNames(Isa) {
  return std::to_array<std::string_view>({"baseline", "avx2", "avx512"});
}

// The best that this machine runs.
Isa MachineIsa();

// As the maker gives it.
std::string CpuName();

// MachineIsa(), capped by the environment variable RELITE_ISA.
Isa DefaultIsa();

}  // namespace relite
