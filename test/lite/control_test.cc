// Control flow, and shapes that depend on computed data.
#include "lite/graph/control.h"

#include <gtest/gtest.h>

#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "test/lite/net.h"
#include "test/support/compare.h"

namespace relite::test {
namespace {

ValueId Argument(Net& net, DType dtype, const Dims& shape) {
  return net.graph.AddInput("", {dtype, shape}, {dtype, shape});
}

std::shared_ptr<const Graph> Finished(Net& net, const std::vector<ValueId>& outputs) {
  for (const ValueId id : outputs) net.Output(id);
  return std::make_shared<const Graph>(net.graph);
}

ValueId Sum(Net& net, ValueId x) { return net.Add(Reduce{.keep_dims = false}, {x}); }

std::vector<float> Floats(const Tensor& tensor) {
  return {tensor.data<float>(), tensor.data<float>() + tensor.count()};
}

// -x if its sum is below 0, and otherwise x twice in a row.
ValueId Branching(Net& net, ValueId x) {
  Net yes;
  Net no;
  const ValueId twice = Argument(no, DType::kF32, {kUnknown});
  const If op = {
      Finished(yes, {yes.Apply(Mode::kNegate, {Argument(yes, DType::kF32, {kUnknown})})}),
      Finished(no, {no.Add(Concat{}, {twice, twice})})};
  return net.Add(op, {net.Apply(Mode::kLess, {Sum(net, x), net.Scalar(0)}), x});
}

// Carries x through Branching while its sum is below `limit`, and stacks the sums.
Net Looping(int64_t most_trips, float limit) {
  Net body;
  Argument(body, DType::kI64, {});
  Argument(body, DType::kBool, {});
  const ValueId next = Branching(body, Argument(body, DType::kF32, {kUnknown}));
  const ValueId sum = Sum(body, next);
  const ValueId goes_on = body.Apply(Mode::kLess, {sum, Argument(body, DType::kF32, {})});

  Net net;
  const ValueId x = net.Input({2});
  net.inputs[0] = Tensor::FromFloats({2}, std::array{1.0f, -2.0f});
  const ValueId yes = net.Add(Cast{DType::kBool}, {net.Scalar(1)});
  const Loop op = {Finished(body, {goes_on, next, sum}), 1};
  for (const ValueId id :
       net.graph.AddNode(op, {net.Ints({most_trips}), yes, x, net.Scalar(limit)}))
    net.Output(id);
  return net;
}

TEST(Control, EachRunTakesItsOwnBranch) {
  Net net;
  net.Output(Branching(net, net.Input({2})));
  Context context(net.Load(), {});
  for (int round = 0; round < 2; ++round) {
    net.inputs[0] = Tensor::FromFloats({2}, std::array{1.0f, -2.0f});
    EXPECT_EQ(Floats(net.Run(context)[0]), std::vector<float>({-1, 2}));
    net.inputs[0] = Tensor::FromFloats({1}, std::array{3.0f});
    EXPECT_EQ(Floats(net.Run(context)[0]), std::vector<float>({3, 3}));
  }
  EXPECT_EQ(context.OutputType(0).shape, Dims({kUnknown}));
}

TEST(Control, ALoopEndsByItsConditionOrItsCount) {
  const struct {
    int64_t most_trips;
    std::vector<float> carried, sums;
  } rows[] = {{100, {-1, 2, -1, 2, -1, 2, -1, 2}, {1, 2, 4}},
              {2, {-1, 2, -1, 2}, {1, 2}},
              {0, {1, -2}, {}}};
  for (const auto& row : rows) {
    const Net net = Looping(row.most_trips, 3);
    Context context(net.Load(), {});
    for (int round = 0; round < 2; ++round) {
      const std::vector<Tensor> outputs = net.Run(context);
      EXPECT_EQ(Floats(outputs[0]), row.carried);
      EXPECT_EQ(Floats(outputs[1]), row.sums);
    }
    EXPECT_EQ(net.Mismatch(), "");
  }
}

TEST(Control, ALoopCanBeCancelled) {
  const Net net = Looping(10, 1e9f);
  Context context(net.Load(), {});
  int steps = 0;
  context.SetObserver([&](const Observation&) {
    if (++steps == 8) context.Cancel();
  });
  EXPECT_EQ(ErrorOf([&] { net.Run(context); }), "Loop: If: the run was cancelled");
  EXPECT_EQ(net.Run(context)[1].shape(), Dims({10}));
}

TEST(Control, WhatDecidesAShapeRunsOnTheFastKernels) {
  Net net;
  const ValueId y = net.Convolve(net.Input({1, 4, 5, 5}), 4, 6, 3);
  const ValueId widest = net.Add(ArgReduce{.keep_dims = true},
                                 {net.Add(Reduce{.axes = {0, 2, 3}, .keep_dims = false}, {y})});
  const ValueId end = net.Apply(Mode::kAdd, {widest, net.Ints({1})});
  net.Output(net.Apply(Mode::kAbs, {net.Add(Slice{}, {y, net.Ints({0}), end, net.Ints({1})})}));
  net.Output(y);
  EXPECT_TRUE(net.Kernels().starts_with("Conv Reduce ArgReduce")) << net.Kernels();
  Context context(net.Load(), {});
  Context reference(net.Load(), {.plan = {.reference = true}});
  for (int round = 0; round < 20; ++round) {
    net.inputs[0] = net.random.Floats({1, 4, 5, 5});
    EXPECT_EQ(Difference(net.Run(context)[0], net.Run(reference)[0], 1e-5, 1), "");
  }
}

}  // namespace
}  // namespace relite::test
