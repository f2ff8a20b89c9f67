#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <latch>
#include <set>
#include <thread>

#include "dnn/core/float_mode.h"
#include "dnn/ops/matmul.h"
#include "dnn/ops/pool.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "test/lite/net.h"
#include "test/support/compare.h"

namespace {

std::atomic<int64_t> allocations = 0;

}  // namespace

void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
// A sanitizer's own version of this one would not match the operator delete below.
void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace relite::test {
namespace {

// Uses every family of fast algorithms.
Net Classifier() {
  Net net;
  ValueId x = net.Convolve(net.Convolve(net.Input({1, 3, 16, 16}), 3, 32, 3), 32, 32, 3);
  x = net.Shuffle(net.Convolve(net.Apply(Mode::kAbs, {x}), 32, 32, 3, 32), {1, 32, 16, 16}, 2);
  x = net.Add(Reduce{Reduce::Mode::kMean, {2, 3}, false}, {net.Add(Pool{.size = {2, 2}}, {x})});
  net.Output(net.Add(Softmax{}, {net.Add(MatMul{}, {x, net.Floats({32, 10})})}));
  return net;
}

TEST(Context, AWarmRunAllocatesNothing) {
  const Net net = Classifier();
  Context context(net.Load(), {.threads = 2});
  net.Run(context);
  const TensorRef input = TensorRef::Of(net.inputs[0]);
  const int64_t before = allocations;
  context.SetInput(0, &input);
  context.Run();
  EXPECT_EQ(allocations - before, 0);
  EXPECT_GT(before, 0);
}

TEST(Context, ShapesChangeWithoutPackingWeightsAgain) {
  Net net;
  net.Output(net.Convolve(net.Input({1, 8, 4, 4}), 8, 8));
  const std::shared_ptr<const Model> model = net.Load();
  Context context(model, {});
  // More shapes than a context keeps plans for, and then the same again.
  for (int round = 0; round < 50; ++round) {
    net.inputs[0] = net.random.Floats({1 + round % 5, 8, 1 + round % 25, 3});
    Context fresh(model, {});
    EXPECT_EQ(Difference(net.Run(context)[0], net.Run(fresh)[0], 0), "");
  }
  EXPECT_LE(model->packs()->bytes(), 8 * 16 * 4);
}

TEST(Context, ShapesThatComeBackKeepTheirPlansAndPacks) {
  Net net;
  net.Output(net.Convolve(net.Input({1, 64, 1, 1}), 64, 64, 3));
  Context context(net.Load(), {.threads = 1});
  const std::array images = {net.random.Floats({1, 64, 1, 1}), net.random.Floats({1, 64, 32, 32})};
  const auto alternate = [&] {
    for (const Tensor& image : images) {
      const TensorRef input = TensorRef::Of(image);
      context.SetInput(0, &input);
      context.Run();
    }
  };
  alternate();
  alternate();
  const int64_t before = allocations;
  alternate();
  EXPECT_EQ(allocations - before, 0);
}

TEST(Model, StopsWritingOneWeightAgainForEachScaleOfALongChain) {
  constexpr int64_t kWidth = 512, kScales = 2000;
  Net net;
  ValueId x = net.Add(MatMul{}, {net.Input({1, kWidth}, false), net.Floats({kWidth, kWidth})});
  const ValueId minus_one = net.Scalar(-1);
  for (int i = 0; i < kScales; ++i) x = net.Apply(Mode::kMul, {x, minus_one});
  net.Output(x);
  const Program program = net.Load()->ProgramFor({x}, Form::kForCpu);
  EXPECT_GT(program.graph->nodes.size(), kScales / 2);
  EXPECT_LT(program.graph->nodes.size(), kScales - 100);
}

TEST(Context, PlansAgainWhenAValueThatDecidesAShapeChanges) {
  Net net;
  const TensorType shape_type = {DType::kI64, {2}};
  net.Output(
      net.Add(Reshape{}, {net.Input({12}), net.graph.AddInput("shape", shape_type, shape_type)}));
  net.inputs.push_back(Tensor::FromInts({3, 4}));
  Context context(net.Load(), {});
  EXPECT_EQ(net.Run(context)[0].shape(), Dims({3, 4}));
  std::ranges::copy(Dims{-1, 6}, net.inputs[1].data<int64_t>());
  context.Run();
  EXPECT_EQ(context.Output(0).type.shape, Dims({2, 6}));
}

TEST(Context, AnOutputCanBeFedBackIn) {
  for (const bool grows : {false, true}) {
    Net net;
    const ValueId x = net.Input({100});
    const ValueId reversed =
        net.Add(Slice{}, {x, net.Ints({-1}), net.Ints({INT64_MIN}), kNoValue, net.Ints({-1})});
    net.Output(grows ? net.Add(Concat{}, {reversed, x}) : reversed);
    Context context(net.Load(), {});
    Context other(net.Load(), {});
    net.inputs[0] = net.Run(context)[0];
    for (int round = 0; round < 4; ++round) {
      const TensorRef state = context.Output(0);
      context.SetInput(0, &state);
      context.Run();
      net.inputs[0] = net.Run(other)[0];
      ASSERT_EQ(context.Output(0).type, net.inputs[0].type());
      EXPECT_EQ(
          std::memcmp(context.Output(0).data, net.inputs[0].data(), net.inputs[0].type().bytes()),
          0);
    }
  }
}

TEST(Context, RestoresTheCallersFloatMode) {
  const Net net = Classifier();
  Context context(net.Load(), {.threads = 2});
  const Tensor expected = net.Run(context)[0];
  constexpr uint32_t kRoundDown = FloatMode::kStandard | 0x2000;
  const FloatMode mode(kRoundDown);
  Context rounding_down(net.Load(), {.threads = 2});
  EXPECT_EQ(Difference(net.Run(rounding_down)[0], expected, 0), "");
  EXPECT_EQ(FloatMode::Current() & ~0x3fu, kRoundDown);
}

TEST(Context, NamesTheInputAndTheNodeWhenAShapeDoesNotFit) {
  Net net = Classifier();
  Context context(net.Load(), {});
  const Tensor good = std::exchange(net.inputs[0], net.random.Floats({1, 4, 16, 16}));
  EXPECT_EQ(ErrorOf([&] { net.Run(context); }),
            "the model cannot take input \"in0\" as float32[1, 4, 16, 16] (declared float32[1, 3, "
            "16, 16]): "
            "Conv: expected 3 input channels, got float32[1, 4, 16, 16]");
  net.inputs[0] = good;
  EXPECT_EQ(net.Run(context)[0].shape(), Dims({1, 10}));
}

TEST(Context, ContextsThatSelectAFusedValueShareItsWeights) {
  Net net;
  const ValueId inner = net.Normalize(net.Convolve(net.Input({1, 8, 4, 4}), 8, 8), 8);
  net.graph.values[inner].name = "inner";
  net.Output(net.Activate(inner, {Kind::kRelu}));
  const std::shared_ptr<const Model> model = net.Load();
  const auto packed_bytes_after_a_run = [&] {
    Context context(model, {});
    context.SelectOutputs(std::vector<std::string>{"inner"});
    net.Run(context);
    return model->packs()->bytes();
  };
  const int64_t first = packed_bytes_after_a_run();
  EXPECT_GT(first, 0);
  EXPECT_EQ(packed_bytes_after_a_run(), first);
}

TEST(Context, ARunInsideOneThatSharesItsArenaIsRefused) {
  const Net net = Classifier();
  Context outer(net.Load(), {});
  Context inner(net.Load(), {});
  inner.ShareArena(outer);
  outer.SetObserver([&](const Observation&) { net.Run(inner); });
  EXPECT_EQ(ErrorOf([&] { net.Run(outer); }),
            "a context cannot run from inside a run that shares its arena");
  EXPECT_EQ(net.Run(inner).size(), 1);
}

TEST(Context, AChildForkedDuringARunDoesNotWaitForItsArena) {
  const Net net = Classifier();
  Context busy(net.Load(), {.threads = 1});
  Context other(net.Load(), {.threads = 1});
  other.ShareArena(busy);
  std::latch running(1), forked(1);
  bool is_first = true;
  busy.SetObserver([&](const Observation&) {
    if (std::exchange(is_first, false)) running.count_down();
    forked.wait();
  });
  const std::jthread thread([&] { net.Run(busy); });
  running.wait();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(ErrorOf([&] { net.Run(other); }).find("forked") == std::string::npos);
  }
  forked.count_down();
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(net.Run(other).size(), 1);
}

TEST(Context, EightThreadsShareOneModelFromItsFirstRun) {
  const Net net = Classifier();
  const std::shared_ptr<const Model> alone = net.Load(), shared = net.Load();
  Context single(alone, {.threads = 2});
  const Tensor expected = net.Run(single)[0];
  Context arena_owner(shared, {});
  std::latch start(8);
  const auto serve = [&](int index) {
    Context context(shared, {.threads = 2});
    if (index % 2 == 0) context.ShareArena(arena_owner);
    start.arrive_and_wait();
    for (int run = 0; run < 20; ++run) {
      EXPECT_EQ(Difference(net.Run(context)[0], expected, 0), "");
      if (run % 8 == index) context.Trim();
    }
  };
  std::vector<std::jthread> threads(8);
  for (int i = 0; i < 8; ++i) threads[i] = std::jthread(serve, i);
  threads.clear();
  EXPECT_EQ(shared->packs()->bytes(), alone->packs()->bytes());
}

TEST(Context, TrimFreesTheArenaAndKeepsInputsAndBindings) {
  const Net net = Classifier();
  std::weak_ptr<std::byte> arena;
  const auto allocate = [&](const Device*, bool, int64_t bytes) {
    Buffer memory = AllocateHost(bytes);
    arena = memory;
    return memory;
  };
  Context context(net.Load(), {.allocator = allocate});
  const Tensor expected = net.Run(context)[0];
  const Tensor bound = Random(1).Floats(expected.shape());
  const TensorRef target = TensorRef::Of(bound);
  context.BindOutput(0, &target);
  EXPECT_FALSE(arena.expired());
  context.Trim();
  EXPECT_TRUE(arena.expired());
  EXPECT_NE(ErrorOf([&] { context.Output(0); }), "");
  context.Run();
  EXPECT_EQ(Difference(bound, expected, 0), "");
}

TEST(Context, AResultOutlivesAChangeOfBinding) {
  const Net net = Classifier();
  Context context(net.Load(), {});
  const TensorRef other = TensorRef::Of(net.Run(context)[0]);
  const void* result = context.Output(0).data;
  context.BindOutput(0, &other);
  EXPECT_EQ(context.Output(0).data, result);
  EXPECT_EQ(context.TakeOutput(0).get(), result);
}

TEST(TensorRef, NoOverlapIsMissed) {
  Random random(1);
  std::array<float, 400> memory = {};
  const auto pick = [&] {
    return TensorRef{{DType::kF32, random.Shape(2, 4)},
                     {random.Pick({-12, 6, 12}), random.Int(-2, 2)},
                     &memory[random.Int(190, 210)]};
  };
  int apart = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const TensorRef a = pick();
    const TensorRef b = pick();
    if (MayOverlap(a, b)) continue;
    ++apart;
    std::set<const float*> of_a;
    ForEachIndex(a.type.shape, [&](const Dims& i) {
      of_a.insert(static_cast<float*>(a.data) + OffsetOf(i, a.strides));
    });
    ForEachIndex(b.type.shape, [&](const Dims& i) {
      EXPECT_FALSE(of_a.contains(static_cast<float*>(b.data) + OffsetOf(i, b.strides)));
    });
  }
  EXPECT_GT(apart, 1000);
  const TensorRef left = {{DType::kF32, {5, 3}}, {8, 1}, memory.data()};
  EXPECT_FALSE(MayOverlap(left, {{DType::kF32, {5, 5}}, {8, 1}, &memory[3]}));
}

}  // namespace
}  // namespace relite::test
