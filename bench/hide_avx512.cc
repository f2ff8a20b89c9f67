// Makes CPUID deny AVX-512 and what came after it, for runtimes that have no setting to avoid it.

#ifdef __x86_64__
#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <csignal>
#include <cstdint>
#include <cstring>

namespace {

template <unsigned... kPositions>
constexpr uint32_t kBits = ((1U << kPositions) | ...);

constexpr uint32_t kFeatureLeaf = 7;
// EAX, EBX, ECX and EDX of its first two subleaves: all of AVX-512, AMX, AVX-VNNI and AVX10.
constexpr std::array<std::array<uint32_t, 4>, 2> kHidden = {{
    {0, kBits<16, 17, 21, 26, 27, 28, 30, 31>, kBits<1, 6, 11, 12, 14>,
     kBits<2, 3, 8, 22, 23, 24, 25>},
    {kBits<4, 5, 21>, 0, 0, kBits<4, 8, 10, 19>},
}};
constexpr std::array<unsigned char, 2> kCpuidOpcode = {0x0f, 0xa2};

// For this thread, and for those that it starts.
bool TrapCpuid(bool trap) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, trap ? 0 : 1) == 0; }

void AnswerCpuid(int /*signal*/, siginfo_t* info, void* context) {
  auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const auto* instruction = std::bit_cast<const void*>(registers[REG_RIP]);
  if (info->si_code != SI_KERNEL ||
      std::memcmp(instruction, kCpuidOpcode.data(), kCpuidOpcode.size()) != 0) {
    static_cast<void>(std::signal(SIGSEGV, SIG_DFL));  // A real fault, which will happen again.
    return;
  }
  const auto leaf = static_cast<uint32_t>(registers[REG_RAX]);
  const auto subleaf = static_cast<uint32_t>(registers[REG_RCX]);
  std::array<uint32_t, 4> answer{};
  TrapCpuid(false);
  __cpuid_count(leaf, subleaf, answer[0], answer[1], answer[2], answer[3]);
  TrapCpuid(true);
  const bool hides = leaf == kFeatureLeaf && subleaf < kHidden.size();
  constexpr std::array kTargets = {REG_RAX, REG_RBX, REG_RCX, REG_RDX};
  for (size_t i = 0; i < answer.size(); ++i) {
    registers[kTargets[i]] = answer[i] & ~(hides ? kHidden[subleaf][i] : 0);
  }
  registers[REG_RIP] += kCpuidOpcode.size();
}

bool Hide() {
  struct sigaction action = {};
  action.sa_sigaction = AnswerCpuid;
  action.sa_flags = SA_SIGINFO;
  return sigaction(SIGSEGV, &action, nullptr) == 0 && TrapCpuid(true);
}

}  // namespace
#else
namespace {
bool Hide() { return false; }
}  // namespace
#endif

// Returns 0, or 1 if the CPU or the kernel cannot trap CPUID.
extern "C" [[gnu::visibility("default")]] int HideAvx512() { return Hide() ? 0 : 1; }
