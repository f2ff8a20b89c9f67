// Each case also compares the optimized run with the reference.
#include <gtest/gtest.h>

#include "test/lite/net.h"

namespace relite::test {
namespace {

constexpr int64_t kNarrow = 3;
constexpr int64_t kWide = 48;
constexpr int64_t kLarge = 56;  // The wide image takes more than half of the L2 cache.

struct Block {
  explicit Block(int64_t side)
      : x(net.Input({1, kNarrow, side, side})),
        wide(net.Activate(net.Convolve(x, kNarrow, kWide), {Kind::kSilu})),
        filtered(net.Convolve(wide, kWide, kWide, 3, kWide)) {}

  ValueId Project(ValueId id, int64_t size = 1) { return net.Convolve(id, kWide, kNarrow, size); }

  // Its kernels without the copies, or the mismatch.
  std::string Kernels(ValueId output, int threads = 1) {
    net.Output(output);
    std::string kernels = net.Kernels({.threads = threads}) + " ";
    for (size_t at = 0; (at = kernels.find("Copy ")) != std::string::npos;) kernels.erase(at, 5);
    return kernels;
  }

  Net net;
  ValueId x, wide, filtered;
};

TEST(ConvChain, RunsAnInvertedResidualInBandsOnlyWhereTheImagesAreLarge) {
  const auto kernels = [](int64_t side, int threads) {
    Block b(side);
    return b.Kernels(b.net.Apply(Mode::kAdd, {b.Project(b.filtered), b.x}), threads);
  };
  EXPECT_EQ(kernels(kLarge, 1), "ConvChain ");
  EXPECT_EQ(kernels(kLarge, 2), "Conv Conv Conv ");
  EXPECT_EQ(kernels(8, 1), "Conv Conv Conv ");
}

TEST(ConvChain, EndsAtAValueThatSomethingElseReads) {
  Block first(kLarge);
  first.net.Output(first.wide);
  EXPECT_EQ(first.Kernels(first.Project(first.filtered)), "Conv ConvChain ");
  Block second(kLarge);
  second.net.Output(second.filtered);
  EXPECT_EQ(second.Kernels(second.Project(second.filtered)), "ConvChain Conv ");
}

TEST(ConvChain, EndsAtAResidualOrAWiderFilter) {
  Block added(kLarge);
  const ValueId sum =
      added.net.Apply(Mode::kAdd, {added.filtered, added.net.Input({1, kWide, kLarge, kLarge})});
  EXPECT_EQ(added.Kernels(added.Project(sum)), "ConvChain Conv ");
  Block wider(kLarge);
  EXPECT_EQ(wider.Kernels(wider.Project(wider.filtered, 3)), "ConvChain Conv ");
}

TEST(ConvChain, IsTakenApartForAResidualThatBroadcasts) {
  Block b(kLarge);
  const ValueId row = b.net.Input({1, kNarrow, 1, kLarge});
  EXPECT_EQ(b.Kernels(b.net.Apply(Mode::kAdd, {b.Project(b.filtered), row})),
            "Conv Conv Conv Elemwise ");
}

}  // namespace
}  // namespace relite::test
