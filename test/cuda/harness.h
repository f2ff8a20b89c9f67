// What a `cuda_test` is written against. The harness has the program's `main`.
//
//   TEST(Pool, MatchesTheReference) {
//     const std::vector<Case> cases = Awaiting({"own_kernel"}, PoolCases());
//     ExpectMatch(cases);
//     ExpectMatch(InHalf(cases));
//   }
//
// The device comes from the plug-in that RELITE_CUDA_PLUGIN names. If that is the real one and the
// machine has no GPU for it, every test is skipped, or with RELITE_REQUIRE_GPU=1 the program fails.
// A program that checks cases on the emulator ends with a test that every algorithm of its plug-in
// ran in one.
#pragma once

#include <string_view>
#include <vector>

#include "test/cuda/emulator/control.h"
#include "test/dnn/checker.h"

namespace relite::test {

// Device 0, with one stream for the whole program.
const Handle& CudaHandle();

// Null on a real device.
const EmulatorControl* Emulator();
EmulatorCounters ReadCounters();

// The same cases, which these algorithms must take in place of the ones that they name.
std::vector<Case> Awaiting(const std::vector<std::string_view>& algorithms,
                           std::vector<Case> cases);
std::vector<Case> InHalf(std::vector<Case> cases);

// Adds a failure for each fault that Check finds.
void ExpectMatch(const std::vector<Case>& cases);

}  // namespace relite::test
