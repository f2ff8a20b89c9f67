#include <gtest/gtest.h>

#include "cli/files.h"
#include "test/fuzz/targets.h"

namespace relite::fuzz {
namespace {

// A crash ends the program, and so does an internal error.
class Fuzz : public testing::TestWithParam<Target> {};

TEST_P(Fuzz, MutatedSeedsGiveAResultOrAnError) {
  constexpr int kRounds = 2000;
  constexpr size_t kTotalBytes = 16 << 20;  // A round's time follows the file's size.
  const Target& target = GetParam();
  const std::vector<std::string> seeds = target.seeds();
  Random random(1);
  int accepted = 0;
  int refused = 0;
  for (size_t total = 0; accepted + refused < kRounds && total < kTotalBytes;) {
    std::string bytes = Pick(seeds, random);
    total += bytes.size();
    for (int i = random() % 3; i >= 0; --i) {
      (random() % 8 == 0 ? MutateByte : target.mutate)(bytes, random);
    }
    ++(target.run(bytes) ? accepted : refused);
  }
  // Otherwise the mutations would not be reaching the kernels, or the checks.
  EXPECT_GT(accepted, 0);
  if (target.name != "tuning") EXPECT_GT(refused, 0);  // A damaged cache is ignored.
}

// Each of these once crashed, tripped a sanitizer, or took memory and time beyond its size.
TEST(PastFindings, GiveAResultOrAnError) {
  int count = 0;
  for (const Target& target : Targets()) {
    for (const auto& path : FilesIn("test/fuzz/findings", "." + std::string(target.name))) {
      target.run(cli::ReadFile(path));
      ++count;
    }
  }
  EXPECT_GT(count, 0);
}

INSTANTIATE_TEST_SUITE_P(Readers, Fuzz, testing::ValuesIn(Targets().begin(), Targets().end()),
                         [](const auto& info) { return std::string(info.param.name); });

}  // namespace
}  // namespace relite::fuzz
