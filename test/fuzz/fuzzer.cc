// libFuzzer's entry points, for the target that RELITE_FUZZ_TARGET names. With RELITE_FUZZ_SEEDS,
// the program only writes that target's seeds into this folder.
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "test/fuzz/targets.h"

namespace {

const relite::fuzz::Target* target = nullptr;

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
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  relite::fuzz::Random random(seed);
  const std::string_view old(reinterpret_cast<const char*>(data), size);
  std::string bytes(old);
  if (random() % 8 != 0) target->mutate(bytes, random);
  if (bytes == old || bytes.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  return bytes.copy(reinterpret_cast<char*>(data), max_size);
}

}  // extern "C"
