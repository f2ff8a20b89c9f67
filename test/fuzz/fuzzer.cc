// libFuzzer's entry points, for the target that RELITE_FUZZ_TARGET names. With RELITE_FUZZ_SEEDS,
// the program only writes that target's seeds into this folder.
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "test/fuzz/targets.h"

namespace {

const relite::fuzz::Target* target = nullptr;

// The targets cancel a long run, so an input that takes this long is stuck where nothing can end
// it. libFuzzer's own limit goes by the wall clock, which a busy machine upsets.
constexpr int kMaxCpuSeconds = 10;

void SetCpuTimer(int seconds) {
  const itimerval timer = {.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void ReportHang(int) {
  constexpr std::string_view kText = "Hang: the input has used up its CPU time.\n";
  write(STDERR_FILENO, kText.data(), kText.size());
  std::abort();
}

std::string_view AsText(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace

extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

int LLVMFuzzerInitialize(int*, char***) {
  const char* name = std::getenv("RELITE_FUZZ_TARGET");
  for (const relite::fuzz::Target& candidate : relite::fuzz::Targets()) {
    if (name != nullptr && candidate.name == name) target = &candidate;
  }
  if (target == nullptr) {
    std::fputs("RELITE_FUZZ_TARGET does not name a target.\n", stderr);
    std::exit(2);
  }
  if (const char* folder = std::getenv("RELITE_FUZZ_SEEDS")) {
    int count = 0;
    for (const std::string& seed : target->seeds()) {
      std::ofstream(std::string(folder) + "/seed-" + std::to_string(count++)) << seed;
    }
    std::exit(0);
  }
  std::signal(SIGPROF, ReportHang);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  SetCpuTimer(kMaxCpuSeconds);
  target->run(AsText(data, size));
  SetCpuTimer(0);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  relite::fuzz::Random random(seed);
  const std::string_view old = AsText(data, size);
  std::string bytes(old);
  if (random() % 8 != 0) target->mutate(bytes, random);
  if (bytes == old || bytes.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  return bytes.copy(reinterpret_cast<char*>(data), max_size);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* donor,
                                 size_t donor_size, uint8_t* out, size_t max_size, unsigned seed) {
  relite::fuzz::Random random(seed);
  // libFuzzer would otherwise cross as often as it mutates.
  if (target->cross == nullptr || random() % 8 != 0) return 0;
  std::string bytes(AsText(data, size));
  target->cross(bytes, AsText(donor, donor_size), random);
  return bytes.copy(reinterpret_cast<char*>(out), max_size);
}

}  // extern "C"
