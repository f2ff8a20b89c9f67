#include "test/cuda/harness.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <set>

#include "dnn/core/algorithm.h"
#include "dnn/core/plugin_loader.h"

namespace relite::test {
namespace {

std::set<std::pair<std::string, std::string>> algorithms_that_ran;  // By operator and name.
std::string crash_note;

// On the emulator, a kernel's stray or misaligned access is a signal.
void NoteCrash(int signal) {
  std::ignore = write(STDERR_FILENO, crash_note.data(), crash_note.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Why this machine cannot run the real plug-in, or nothing. Any other failure is the plug-in's.
std::string MissingGpu() {
  try {
    OpenCudaDevice(0);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    for (const char* cause : {"no NVIDIA driver was found", "no CUDA device was found", "too old"})
      if (message.find(cause) != std::string_view::npos) return error.what();
  }
  return {};
}

class Skipped : public testing::Test {
 public:
  explicit Skipped(std::string reason) : reason_(std::move(reason)) {}
  void TestBody() override { GTEST_SKIP() << reason_; }

 private:
  std::string reason_;
};

// Runs a stand-in for each test, since GoogleTest would construct even a skipped test's fixture.
void SkipEverything(const std::string& reason) {
  const testing::UnitTest& program = *testing::UnitTest::GetInstance();
  std::vector<std::string> names;
  for (int i = 0; i < program.total_test_suite_count(); ++i) {
    const testing::TestSuite& suite = *program.GetTestSuite(i);
    for (int j = 0; j < suite.total_test_count(); ++j)
      names.push_back(StrCat(suite.name(), "/", suite.GetTestInfo(j)->name()));
  }
  for (const std::string& name : names) {
    testing::RegisterTest("NoGpu", name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [reason] { return new Skipped(reason); });
  }
  GTEST_FLAG_SET(filter, "NoGpu.*");
}

// Each of the plug-in's algorithms, as "operator name", and whether a case ran it.
std::map<std::string, bool> Coverage() {
  std::map<std::string, bool> coverage;
  for (const std::string_view op : OpNames()) {
    for (const Algorithm& algorithm : AlgorithmsOf(op, CudaHandle())) {
      coverage[StrCat(op, " ", algorithm.name)] =
          algorithms_that_ran.contains({std::string(op), std::string(algorithm.name)});
    }
  }
  return coverage;
}

class EveryAlgorithmRan : public testing::Test {
  void TestBody() override {
    if (algorithms_that_ran.empty()) GTEST_SKIP() << "this program checks no table of cases";
    for (const auto& [name, ran] : Coverage()) EXPECT_TRUE(ran) << "no case ran " << name;
  }
};

// For gpu_check, which joins the programs' lists: a real library may decline every case.
class CoverageReport : public testing::Environment {
  void TearDown() override {
    if (algorithms_that_ran.empty()) return;
    for (const auto& [name, ran] : Coverage()) {
      std::printf("finding: {\"algorithm\": \"%s\", \"ran\": %s}\n", name.c_str(),
                  ran ? "true" : "false");
    }
  }
};

int RunTests() {
  if (Emulator() != nullptr) {
    for (const int signal : {SIGSEGV, SIGILL, SIGFPE}) std::signal(signal, NoteCrash);
    if (GTEST_FLAG_GET(filter) == "*") {
      testing::RegisterTest("Gate", "EveryAlgorithmRan", nullptr, nullptr, __FILE__, __LINE__,
                            []() -> testing::Test* { return new EveryAlgorithmRan; });
    }
  } else if (const std::string missing = MissingGpu(); !missing.empty()) {
    const char* required = std::getenv("RELITE_REQUIRE_GPU");
    if (required != nullptr && std::string_view(required) == "1") {
      std::fprintf(stderr, "RELITE_REQUIRE_GPU is set, but %s\n", missing.c_str());
      return 1;
    }
    SkipEverything(missing);
  }
  testing::AddGlobalTestEnvironment(new CoverageReport);
  return RUN_ALL_TESTS();
}

}  // namespace

const Handle& CudaHandle() {
  static const Handle handle = {&OpenCudaDevice(0), OpenCudaDevice(0).make_stream()};
  return handle;
}

const EmulatorControl* Emulator() {
  static const EmulatorControl* control = FindEmulator();
  return control;
}

EmulatorCounters ReadCounters() {
  EmulatorCounters counters = {};
  Emulator()->read_counters(&counters);
  return counters;
}

std::vector<Case> Awaiting(const std::vector<std::string_view>& algorithms,
                           std::vector<Case> cases) {
  for (Case& test_case : cases) test_case.algorithms = algorithms;
  return cases;
}

std::vector<Case> InHalf(std::vector<Case> cases) {
  for (Case& test_case : cases) test_case = InHalf(test_case);
  return cases;
}

void ExpectMatch(const std::vector<Case>& cases) {
  EXPECT_FALSE(cases.empty());
  for (const Case& test_case : cases) {
    const std::string title = StrCat(test_case.op.Describe(), ", ", test_case.purpose);
    crash_note = StrCat("A kernel crashed in ", title, "\n");
    const Verdict verdict = Check(test_case, CudaHandle());
    crash_note.clear();
    for (const std::string& fault : verdict.faults) ADD_FAILURE() << title << ": " << fault;
    for (const std::string_view name : verdict.ran)
      algorithms_that_ran.emplace(test_case.op.name(), name);
  }
}

}  // namespace relite::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  return relite::test::RunTests();
}
