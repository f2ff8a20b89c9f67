#include <gtest/gtest.h>

#include "dnn/ops/matmul.h"
#include "dnn/ops/pool.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "test/lite/net.h"

namespace relite::test {
namespace {

TEST(Plan, ConvertsLayoutsOnlyAtTheEdges) {
  Net net;
  const ValueId stem = net.Convolve(net.Input({1, 3, 9, 9}), 3, 8, 3, 1);
  const ValueId gate = net.Convolve(net.Add(kImageMean, {stem}), 8, 8);
  net.Output(net.Add(Pool{.size = {2, 2}},
                     {net.Convolve(net.Apply(Mode::kMul, {gate, stem}), 8, 8, 3, 8)}));
  EXPECT_EQ(net.Kernels(), "Conv Reduce Conv Elemwise Conv Pool Copy");
}

TEST(Plan, SplitsAndConcatenationsAreViews) {
  Net net;
  const std::vector<ValueId> halves =
      net.graph.AddNode(Split{1, 2}, {net.Convolve(net.Input({2, 3, 5, 5}), 3, 12, 3)});
  const ValueId inner =
      net.Add(Concat{1}, {net.Convolve(halves[0], 6, 5), net.Convolve(halves[1], 6, 7)});
  net.Output(net.Add(kImageMean, {net.Add(Concat{1}, {inner, net.Convolve(inner, 12, 4)})}));
  EXPECT_EQ(net.Kernels(), "Conv Conv Conv Conv Reduce");
}

TEST(Plan, AChannelShuffleIsOneCopy) {
  Net net;
  const ValueId x = net.Convolve(net.Input({2, 3, 5, 6}), 3, 40, 3);
  net.Output(net.Add(kImageMean, {net.Convolve(net.Shuffle(x, {2, 40, 5, 6}, 2), 40, 8)}));
  EXPECT_EQ(net.Kernels(), "Conv Copy Conv Reduce");
}

TEST(Plan, DeliversInputsConstantsAndRepeatsAsOutputs) {
  Net net;
  const ValueId x = net.Input({3, 40});
  const ValueId y = net.Apply(Mode::kExp, {x});
  for (const ValueId id : {x, y, y, net.Floats({100}), net.Add(Concat{0}, {y, x, y})})
    net.Output(id);
  EXPECT_EQ(net.Mismatch(), "");
}

TEST(Plan, HandlesEmptyTensors) {
  Net net;
  const ValueId empty = net.Convolve(net.Input({0, 3, 5, 5}), 3, 4, 3);
  net.Output(net.Add(Concat{0}, {empty, net.Input({2, 4, 5, 5})}));
  net.Output(net.Add(Reduce{Reduce::Mode::kSum, {0}}, {empty}));
  net.Output(net.Add(MatMul{}, {net.Input({70, 0}), net.Input({0, 3})}));
  net.Output(empty);
  EXPECT_EQ(net.Mismatch(), "");
}

TEST(Plan, ALongChainReusesItsMemory) {
  Net net;
  ValueId x = net.Input({1000});
  for (int i = 0; i < 500; ++i) x = net.Apply(Mode::kNegate, {x});
  net.Output(x);
  int64_t arena_bytes = 0;
  EXPECT_EQ(
      net.Mismatch({.allocator = [&](const Device*, bool,
                                     int64_t bytes) { return AllocateHost(arena_bytes = bytes); }}),
      "");
  EXPECT_EQ(arena_bytes, RoundUp(4000, kAlignment));
}

TEST(Plan, RandomGraphsMatchTheReference) {
  for (int seed = 0; seed < 1500; ++seed) {
    const Isa isa = std::min(static_cast<Isa>(seed % 3), MachineIsa());
    EXPECT_EQ(RandomNet(seed).Mismatch({.threads = 1 + seed % 2, .isa = isa}), "")
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace relite::test
