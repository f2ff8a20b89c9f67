// Whole graphs on a device. These also run on a real GPU.
#include <gtest/gtest.h>

#include <filesystem>
#include <thread>

#include "dnn/core/tuner.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "test/cuda/runtime/device_tensor.h"
#include "test/lite/net.h"
#include "test/support/compare.h"

namespace relite::test {
namespace {

ContextOptions OnDevice() { return {.device = &OpenCudaDevice(0)}; }

Net Block() {
  Net net;
  const ValueId x = net.Input({2, 8, 6, 6});
  const ValueId wide = net.Activate(net.Normalize(net.Convolve(x, 8, 16, 3), 16), {Kind::kRelu});
  net.Output(net.Apply(Mode::kAdd, {net.Convolve(wide, 16, 8), x}));
  return net;
}

Tensor OnCpu(const Net& net) {
  Context context(net.Load(), {});
  return net.Run(context)[0];
}

std::string Off(const Tensor& actual, const Tensor& expected) {
  return Difference(actual, expected, 2e-5, LargestMagnitude(expected));
}

TEST(Graphs, RandomOnesMatchTheReferenceWhenRunRecordedAndReplayed) {
  for (int seed = 0; seed < 120; ++seed)
    EXPECT_EQ(RandomNet(seed).Mismatch(OnDevice()), "") << "seed " << seed;
}

TEST(Graphs, InputsConstantsAndEmptyTensorsCanBeOutputs) {
  Net net;
  const ValueId x = net.Input({3, 40});
  const ValueId y = net.Apply(Mode::kExp, {x});
  const ValueId empty = net.Apply(Mode::kExp, {net.Input({0, 40})});
  for (const ValueId id :
       {x, y, y, net.Floats({100}), empty, net.Add(Concat{0}, {y, empty, x, net.DoubleOnHost(y)})})
    net.Output(id);
  EXPECT_EQ(net.Mismatch(OnDevice()), "");
}

TEST(Graphs, ElementwiseChainsAreOneKernel) {
  Net net;
  const ValueId x = net.Input({4, 50});
  const ValueId scaled = net.Apply(Mode::kMul, {net.Apply(Mode::kExp, {x}), net.Floats({50})});
  const ValueId shared = net.Apply(Mode::kSub, {x, net.Activate(scaled, {Kind::kTanh})});
  ValueId last = shared;
  for (int i = 0; i < ElemwiseChain::kMostLinks + 1; ++i)
    last = net.Apply(Mode::kAdd, {last, shared});
  net.Output(last);
  // A value with several readers ends a chain, and so does the limit on links.
  EXPECT_EQ(net.Kernels(OnDevice()), "Copy Copy ElemwiseChain ElemwiseChain Elemwise Copy Copy");
}

TEST(Graphs, ANodeWithoutAnAlgorithmIsListedAndWarnedOfOnce) {
  Net net;
  net.Output(net.Apply(Mode::kExp, {net.DoubleOnHost(net.Apply(Mode::kAbs, {net.Input({100})}))}));
  const std::shared_ptr<const Model> model = net.Load();
  Context first(model, OnDevice());
  Context second(model, OnDevice());
  testing::internal::CaptureStderr();
  for (Context* context : {&first, &first, &second})
    EXPECT_EQ(Off(net.Run(*context)[0], OnCpu(net)), "");
  const std::string log = testing::internal::GetCapturedStderr();
  EXPECT_EQ(std::ranges::count(log, '\n'), 1) << log;
  EXPECT_NE(log.find("1 node runs on the CPU"), std::string::npos) << log;
  ASSERT_EQ(first.CpuNodes().size(), 1);
  EXPECT_EQ(first.CpuNodes()[0].name, "doubling");
  EXPECT_EQ(first.CpuNodes()[0].reason, "the device has no algorithm for it");
}

TEST(Graphs, StayRightWhenTheCallersDevicePointersChange) {
  Net net = Block();
  Context context(net.Load(), OnDevice());
  std::vector<DeviceTensor> inputs;
  std::vector<DeviceTensor> outputs;
  // Some are aligned to 4 bytes only.
  for (int i = 0; i < 12; ++i) {
    inputs.emplace_back(net.inputs[0], i % 6 == 5);
    outputs.emplace_back(net.inputs[0], i % 4 == 3 ? 4 : 0);
  }
  for (const int i : {0, 0, 0, 1, 0, 1, 2, 3, 4, 5, 5, 5, 6, 7, 8, 9, 10, 11, 11, 1, 1, 0}) {
    net.inputs[0] = net.random.Floats(net.inputs[0].shape());
    CopyTensor(TensorRef::Of(net.inputs[0]), inputs[i].ref);
    context.SetInput(0, &inputs[i].ref);
    context.BindOutput(0, &outputs[i].ref);
    context.Run();
    EXPECT_EQ(Off(CopyToHost(outputs[i].ref), OnCpu(net)), "") << i;
  }
}

TEST(Graphs, OutputsCanStayOnTheDeviceAndBeFedBackIn) {
  Net net = Block();
  Context context(net.Load(), OnDevice());
  context.KeepOutputsOnDevice(true);
  net.inputs[0] = net.Run(context)[0];
  for (int round = 0; round < 5; ++round) {
    const TensorRef state = context.Output(0);
    ASSERT_EQ(state.device, &OpenCudaDevice(0));
    context.SetInput(0, &state);
    context.Run();
    const Tensor result = CopyToHost(context.Output(0));
    EXPECT_EQ(Off(result, OnCpu(net)), "");
    net.inputs[0] = result;
  }
}

TEST(Graphs, AValueThatDecidesAShapeMayBeOnTheDevice) {
  Net net;
  const ValueId x = net.Input({12});
  net.Output(net.Add(Reshape{}, {net.Apply(Mode::kAbs, {x}), net.Input({2}, false)}));
  Context context(net.Load(), OnDevice());
  const TensorRef data = TensorRef::Of(net.inputs[0]);
  const DeviceTensor shape(Tensor::FromFloats({2}, std::array{3.0f, 4.0f}));
  context.SetInput(0, &data);
  context.SetInput(1, &shape.ref);
  context.Run();
  EXPECT_EQ(context.Output(0).type.shape, Dims({3, 4}));
  CopyTensor(TensorRef::Of(Tensor::FromFloats({2}, std::array{6.0f, 2.0f})), shape.ref);
  context.Run();
  EXPECT_EQ(context.Output(0).type.shape, Dims({6, 2}));
}

TEST(Graphs, ABadIndexIsAnErrorAndTheContextStaysUsable) {
  Net net;
  const TensorType type = {DType::kI64, {2}};
  net.Output(net.Add(Gather{}, {net.Input({5, 30}), net.graph.AddInput("indices", type, type)}));
  net.inputs.push_back(Tensor::FromInts({4, -5}));
  Context context(net.Load(), OnDevice());
  for (int round = 0; round < 2; ++round) {
    net.inputs[1] = Tensor::FromInts({0, 5});
    EXPECT_NE(ErrorOf([&] { net.Run(context); }).find("out of range"), std::string::npos);
    net.inputs[1] = Tensor::FromInts({4, -5});
    EXPECT_EQ(Difference(net.Run(context)[0], OnCpu(net), 0), "");
  }
}

TEST(Graphs, ContextsRunSideBySide) {
  const Net net = Block();
  const std::shared_ptr<const Model> model = net.Load();
  const Tensor expected = OnCpu(net);
  std::array<std::jthread, 3> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      Context context(model, OnDevice());
      for (int round = 0; round < 4; ++round) EXPECT_EQ(Off(net.Run(context)[0], expected), "");
    });
  }
}

TEST(Graphs, TimedChoicesAreRightAndRecordedUnderTheDevice) {
  const std::string path = testing::TempDir() + "tuning.json";
  std::filesystem::remove(path);
  ContextOptions options = OnDevice();
  options.plan.policy.tuner = std::make_shared<Tuner>(true, path);
  EXPECT_EQ(Block().Mismatch(options), "");
  EXPECT_EQ(ReadTuningFile(path)[options.device->description].size(), 2);
}

TEST(Graphs, CopiesFollowStridesOnBothSides) {
  const Tensor values = Random(1).Floats({6, 6});
  const auto transposed = [](TensorRef tensor) {
    return std::swap(tensor.strides[0], tensor.strides[1]), tensor;
  };
  const Tensor expected = CopyToHost(transposed(TensorRef::Of(values)));
  const DeviceTensor first(values);
  const DeviceTensor second(values);
  EXPECT_EQ(Difference(CopyToHost(transposed(first.ref)), expected, 0), "");
  CopyTensor(first.ref, transposed(second.ref));
  EXPECT_EQ(Difference(CopyToHost(second.ref), expected, 0), "");
  CopyTensor(transposed(TensorRef::Of(expected)), transposed(first.ref));
  const Tensor back(values.type());
  CopyTensor(first.ref, transposed(TensorRef::Of(back)));
  EXPECT_EQ(Difference(back, values, 0), "");
}

}  // namespace
}  // namespace relite::test
