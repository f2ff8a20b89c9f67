#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "dnn/ops/matmul.h"
#include "dnn/ops/normalize.h"
#include "dnn/ops/pool.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "test/lite/net.h"
#include "test/support/compare.h"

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

TEST(Plan, WritesAnOutputThroughATranspose) {
  Net net;
  const ValueId image = net.Convolve(net.Input({2, 3, 5, 6}), 3, 8, 3);
  net.Output(net.Add(Transpose{{0, 2, 3, 1}}, {image}));
  net.Output(net.Add(kImageMean, {net.Apply(Mode::kNegate, {image})}));
  EXPECT_EQ(net.Kernels(), "Conv Elemwise Reduce");
  EXPECT_EQ(net.Mismatch(), "");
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

// The reference shares shape inference, so these compare with values worked out by hand.
TEST(Plan, NodesShareResultsOnlyIfNothingThatMattersDiffers) {
  Net net;
  const ValueId x = net.Input({3, 40});
  const ValueId y = net.Input({2, 50});
  const auto extents = [&](ValueId of) { return net.Add(Shape{}, {of}); };
  const auto table = [&](int64_t step) {
    std::vector<int64_t> entries(100);
    for (int64_t i = 0; i < 100; ++i) entries[i] = i * step;
    return net.graph.AddConstant(Tensor::FromInts({100}, entries));
  };
  const auto plus = [&](int64_t n) { return net.Apply(Mode::kAdd, {extents(x), net.Ints({n})}); };
  const auto clamped = [&](float most) {
    return net.Activate(net.Add(Cast{DType::kF32}, {extents(x)}), {Kind::kClamp, 0, most});
  };
  const float just_above_five = std::nextafter(5.0f, 6.0f);
  const std::pair<ValueId, Tensor> cases[] = {
      {extents(x), Tensor::FromInts({3, 40})},
      {extents(y), Tensor::FromInts({2, 50})},
      {extents(x), Tensor::FromInts({3, 40})},
      {plus(1), Tensor::FromInts({4, 41})},
      {plus(2), Tensor::FromInts({5, 42})},
      {net.Add(Gather{}, {table(2), extents(x)}), Tensor::FromInts({6, 80})},
      {net.Add(Gather{}, {table(3), extents(x)}), Tensor::FromInts({9, 120})},
      {clamped(5), Tensor::FromFloats({2}, std::array{3.0f, 5.0f})},
      {clamped(just_above_five), Tensor::FromFloats({2}, std::array{3.0f, just_above_five})},
      {extents(net.Add(Reshape{}, {x, net.Ints({-1, 4})})), Tensor::FromInts({30, 4})},
      {extents(net.Add(Reshape{}, {x, net.Ints({-1, 5})})), Tensor::FromInts({24, 5})},
      {extents(net.Add(Concat{0}, {x, x})), Tensor::FromInts({6, 40})},
      {extents(net.Add(Concat{1}, {x, x})), Tensor::FromInts({3, 80})},
  };
  for (const auto& [id, expected] : cases) net.Output(id);
  Context context(net.Load(), {});
  const std::vector<Tensor> results = net.Run(context);
  for (size_t i = 0; i < results.size(); ++i)
    EXPECT_EQ(Difference(results[i], cases[i].second, 0), "") << "case " << i;
}

// How many steps of an operator there are, and how many kernels they run.
std::pair<size_t, size_t> StepsAndKernels(const Net& net, std::string_view op) {
  Context context(net.Load(), {});
  std::vector<const Kernel*> kernels;
  context.SetObserver([&](const Observation& seen) {
    if (seen.step.op_name == op) kernels.push_back(seen.step.kernel);
  });
  net.Run(context);
  return {kernels.size(), std::set(kernels.begin(), kernels.end()).size()};
}

TEST(Plan, RepeatedLayersShareKernelsButNotWeights) {
  for (const int64_t rows : {1, 7}) {
    Net net;
    ValueId x = net.Input({rows, 256});
    for (int layer = 0; layer < 5; ++layer) {
      x = net.Add(MatMul{}, {x, net.Floats({256, 256}, -0.1f, 0.1f), net.Floats({256})});
      x = net.Add(LayerNorm{}, {x, net.Floats({256}), net.Floats({256})});
    }
    net.Output(net.Add(Softmax{}, {x}));
    for (const int threads : {1, 3}) EXPECT_EQ(net.Mismatch({.threads = threads}), "");
    for (const std::string_view op : {MatMul::kName, LayerNorm::kName})
      EXPECT_EQ(StepsAndKernels(net, op), (std::pair<size_t, size_t>(5, 1))) << op;
  }
}

TEST(Plan, TwinsKeepTheirOwnStridesOffsetsAndDestinations) {
  Net net;
  const ValueId x = net.Input({24, 24});
  const ValueId turned = net.Add(Transpose{{1, 0}}, {x});
  const auto rows = [&](ValueId of, int64_t first) {
    return net.Add(Reshape{}, {net.Add(Slice{}, {of, net.Ints({first}), net.Ints({first + 12})}),
                               net.Ints({6, 2, 24})});
  };
  std::vector<ValueId> results;
  for (const ValueId factor : {x, turned, x, net.Floats({24, 24}), net.Floats({24, 24}), turned}) {
    for (const int64_t first : {0, 12}) {
      results.push_back(net.Add(MatMul{}, {rows(x, first), factor}));
      results.push_back(net.Add(MatMul{}, {rows(factor, first), x}));
    }
  }
  // Some are outputs, some lie in a concatenation, and the others have regions of their own.
  for (size_t i = 0; i + 2 < results.size(); i += 3) {
    net.Output(net.Add(Softmax{}, {results[i]}));
    net.Output(results[i + 1]);
    net.Output(net.Add(Concat{2}, {results[i + 2], results[i + 1]}));
  }
  EXPECT_EQ(net.Mismatch(), "");
}

TEST(Plan, ThreadsPackEachWeightOnce) {
  Net net;
  ValueId x = net.Input({5, 256});
  for (int layer = 0; layer < 6; ++layer) {
    const ValueId shared = net.Floats({256, 256}, -0.1f, 0.1f);
    x = net.Add(MatMul{}, {net.Add(MatMul{}, {x, shared}), shared});
  }
  net.Output(x);
  const auto run = [&](int threads) {
    const std::shared_ptr<const Model> model = net.Load();
    Context context(model, {.threads = threads});
    const Tensor result = net.Run(context)[0];
    EXPECT_EQ(model->packs()->bytes(), 6 * 256 * 256 * 4);
    return result;
  };
  EXPECT_EQ(Difference(run(3), run(1), 0), "");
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
