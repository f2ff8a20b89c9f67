// What ./dev test-aarch64 runs under QEMU: every table of cases, and random graphs. It does without
// GoogleTest, so that the cross build needs no compiled library but C's and C++'s.
#include <cfenv>
#include <iostream>

#include "dnn/core/float_mode.h"
#include "test/dnn/families.h"
#include "test/lite/net.h"

namespace relite::test {
namespace {

using Faults = std::vector<std::string>;

Faults CheckFamily(const Family& family) {
  Faults faults;
  for (const Case& test_case : family.cases()) {
    for (const std::string& fault : Check(test_case, {.isa = MachineIsa()}).faults)
      faults.push_back(StrCat(test_case.purpose, ": ", fault));
  }
  return faults;
}

Faults CheckRandomGraphs() {
  Faults faults;
  for (int seed = 0; seed < 200; ++seed) {
    const std::string mismatch = RandomNet(seed).Mismatch({.threads = 1 + seed % 2});
    if (!mismatch.empty()) faults.push_back(StrCat("seed ", seed, ": ", mismatch));
  }
  return faults;
}

Faults CheckFloatMode() {
  const auto flushes = [](uint32_t mode) {
    const FloatMode scope(mode);
    const volatile float denormal = 1e-40f;
    const volatile bool is_zero = denormal * 2 == 0;
    return static_cast<bool>(is_zero);
  };
  Faults faults;
  std::fesetround(FE_DOWNWARD);
  if (!flushes(FloatMode::kFlushDenormals)) faults.emplace_back("denormals are not flushed");
  if (flushes(FloatMode::kStandard)) faults.emplace_back("the standard mode flushes denormals");
  if (std::fegetround() != FE_DOWNWARD) faults.emplace_back("the caller's rounding is lost");
  std::fesetround(FE_TONEAREST);
  return faults;
}

// Runs the parts that are named, or else all.
int Main(const std::vector<std::string_view>& names) {
  int passed = 0;
  int failed = 0;
  const auto run = [&](std::string_view name, const auto& check) {
    if (!names.empty() && std::ranges::find(names, name) == names.end()) return;
    const Faults faults = check();
    for (const std::string& fault : faults) std::cout << "  " << fault << '\n';
    std::cout << name << (faults.empty() ? " passed\n" : " FAILED\n") << std::flush;
    ++(faults.empty() ? passed : failed);
  };
  run("FloatMode", CheckFloatMode);
  for (const Family& family : kFamilies) run(family.name, [&] { return CheckFamily(family); });
  run("RandomGraphs", CheckRandomGraphs);
  std::cout << passed << " passed, " << failed << " failed, 0 skipped\n";
  return failed > 0 || passed == 0;
}

}  // namespace
}  // namespace relite::test

int main(int argc, char** argv) {
  try {
    return relite::test::Main({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return 1;
  }
}
