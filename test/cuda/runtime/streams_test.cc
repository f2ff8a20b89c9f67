// What a run enqueues, copies and waits for, as the emulated runtime counts it.
#include <gtest/gtest.h>

#include "dnn/core/tuner.h"
#include "test/cuda/emulator/control.h"
#include "test/cuda/runtime/device_tensor.h"
#include "test/lite/net.h"
#include "test/support/compare.h"

namespace relite::test {
namespace {

constexpr int64_t kImageBytes = 8 * 6 * 6 * 4;

class Streams : public testing::Test {
 protected:
  Streams() {
    const ValueId x = net_.Input({1, 8, 6, 6});
    net_.Output(net_.Apply(
        Mode::kAdd,
        {net_.Convolve(net_.Activate(net_.Convolve(x, 8, 16, 3), {Kind::kRelu}), 16, 8), x}));
    model_ = net_.Load();
  }

  // The counters' growth during `body`.
  template <typename Body>
  EmulatorCounters During(const Body& body) const {
    std::array<EmulatorCounters, 2> at;
    emulator_.read_counters(&at[0]);
    body();
    emulator_.read_counters(&at[1]);
    using C = EmulatorCounters;
    for (const auto field :
         {&C::launches, &C::replays, &C::recordings, &C::uploaded_bytes, &C::downloaded_bytes,
          &C::live_device_bytes, &C::host_waits, &C::allocations, &C::live_objects}) {
      at[1].*field -= at[0].*field;
    }
    return at[1];
  }

  std::string Off(const Tensor& actual) {
    Context cpu(model_, {});
    return Difference(actual, net_.Run(cpu)[0], 1e-5, 4);
  }

  const EmulatorControl& emulator_ = *FindEmulator();
  const ContextOptions options_ = {.device = &OpenCudaDevice(0)};
  Net net_;
  std::shared_ptr<const Model> model_;
};

TEST_F(Streams, ARepeatedShapeIsOneReplayWhereverTheHostsTensorsAre) {
  Context context(model_, options_);
  EXPECT_EQ(During([&] { net_.Run(context); }).recordings, 0);
  EXPECT_EQ(During([&] { net_.Run(context); }).recordings, 1);
  const Tensor earlier = std::exchange(net_.inputs[0], net_.random.Floats({1, 8, 6, 6}));
  Tensor result;
  const EmulatorCounters warm = During([&] { result = net_.Run(context)[0]; });
  EXPECT_EQ(Off(result), "");
  EXPECT_EQ(warm.replays, 1);
  EXPECT_EQ(warm.host_waits, 1);
  EXPECT_EQ(warm.launches + warm.recordings + warm.allocations, 0);
  EXPECT_EQ(warm.uploaded_bytes, kImageBytes);
  EXPECT_EQ(warm.downloaded_bytes, kImageBytes);
}

TEST_F(Streams, ALoopOverManyDeviceTensorsReplaysUpToALimit) {
  for (const int count : {32, 50}) {
    Context context(model_, options_);
    std::vector<DeviceTensor> inputs;
    inputs.reserve(count);
    for (int i = 0; i < count; ++i) inputs.emplace_back(net_.inputs[0]);
    const auto cycle = [&] {
      for (const DeviceTensor& input : inputs) {
        context.SetInput(0, &input.ref);
        context.Run();
      }
    };
    cycle();
    EXPECT_EQ(During(cycle).replays, count == 32 ? count : 0);
    EXPECT_EQ(Off(CopyToHost(context.Output(0))), "");
  }
}

TEST_F(Streams, ACpuNodeSplitsTheRunIntoTwoReplays) {
  Net net;
  net.Output(net.Apply(Mode::kExp, {net.DoubleOnHost(net.Apply(Mode::kAbs, {net.Input({100})}))}));
  Context context(net.Load(), options_);
  net.Run(context);
  net.Run(context);
  EXPECT_EQ(During([&] { net.Run(context); }).replays, 2);
}

TEST_F(Streams, RecordingsDoNotOutliveTheArenaThatTheyPointInto) {
  Context context(model_, options_);
  for (const int64_t batch : {1, 1, 1, 4, 1, 1, 1, 4, 4}) {
    net_.inputs[0] = net_.random.Floats({batch, 8, 6, 6});
    EXPECT_EQ(Off(net_.Run(context)[0]), "");
  }
}

TEST_F(Streams, WeightsGoUpOnceAndEverythingIsFreed) {
  const EmulatorCounters life = During([&] {
    const std::shared_ptr<const Model> model = net_.Load();
    Context first(model, options_);
    Context second(model, options_);
    EXPECT_EQ(During([&] { net_.Run(first); }).uploaded_bytes,
              kImageBytes + 4 * (16 * 8 * 9 + 8 * 16));
    EXPECT_EQ(During([&] { net_.Run(second); }).uploaded_bytes, kImageBytes);
    net_.Run(second);
  });
  EXPECT_EQ(life.live_device_bytes, 0);
  EXPECT_EQ(life.live_objects, 0);
}

TEST_F(Streams, DeviceTensorsOnTheCallersStreamAreNeitherCopiedNorWaitedFor) {
  void* queue = emulator_.create_queue();
  const DeviceTensor input(net_.inputs[0]);
  const DeviceTensor output(net_.inputs[0]);
  Context context(model_, options_);
  context.SetStream(queue);
  context.SetInput(0, &input.ref);
  context.BindOutput(0, &output.ref);
  context.Run();
  for (int round = 0; round < 3; ++round) {
    // The caller's own work before the run has not happened yet.
    net_.inputs[0] = net_.random.Floats({1, 8, 6, 6});
    const DeviceTensor fresh(net_.inputs[0]);
    ASSERT_EQ(emulator_.copy(input.ref.data, fresh.ref.data, kImageBytes, queue), 0);
    EXPECT_EQ(During([&] { context.Run(); }).host_waits, 0);
    EXPECT_GT(emulator_.pending_work(queue), 0);
    const EmulatorCounters drained = During([&] { context.Synchronize(); });
    EXPECT_EQ(drained.uploaded_bytes + drained.downloaded_bytes, 0);
    EXPECT_EQ(Off(CopyToHost(output.ref)), "");
  }
  emulator_.destroy_queue(queue);
}

TEST_F(Streams, ASharedArenaWaitsForTheOtherContextsUnfinishedRun) {
  void* queue = emulator_.create_queue();
  const DeviceTensor input(net_.inputs[0]);
  Context early(model_, options_);
  Context late(model_, options_);
  late.ShareArena(early);
  net_.Run(late);
  early.SetStream(queue);
  early.KeepOutputsOnDevice(true);
  early.SetInput(0, &input.ref);
  early.Run();
  ASSERT_GT(emulator_.pending_work(queue), 0);
  EXPECT_EQ(Off(net_.Run(late)[0]), "");
  EXPECT_EQ(emulator_.pending_work(queue), 0);
  EXPECT_EQ(Off(CopyToHost(early.Output(0))), "");
  emulator_.destroy_queue(queue);
}

TEST_F(Streams, RunningOutOfMemoryIsAnErrorThatPasses) {
  Context context(model_, options_);
  emulator_.set_memory_limit(0);
  EXPECT_NE(ErrorOf([&] { net_.Run(context); }).find("memory"), std::string::npos);
  emulator_.set_memory_limit(-1);
  EXPECT_EQ(Off(net_.Run(context)[0]), "");
}

TEST_F(Streams, AFailedRecordingFallsBackToLaunches) {
  Context context(model_, options_);
  net_.Run(context);
  emulator_.fail_next("cudaGraphInstantiate", 2);
  const EmulatorCounters both = During([&] {
    for (int round = 0; round < 2; ++round) EXPECT_EQ(Off(net_.Run(context)[0]), "");
  });
  EXPECT_EQ(both.replays, 0);
}

// The device's own algorithms, and a cheapest one for Conv that refuses when it is prepared or run.
TEST_F(Streams, ALibrarysRefusalIsNotFatal) {
  for (const bool when_prepared : {true, false}) {
    const Device& real = *options_.device;
    std::vector<Algorithm> algorithms(real.algorithms("Conv").begin(),
                                      real.algorithms("Conv").end());
    int refusals = 0;
    const auto refuse = [&](const auto&) {
      ++refusals;
      Fail(ErrorCode::kUnsupported, "not supported");
    };
    algorithms.push_back({.name = "zz_refusing", .prepare = [&](const Problem& problem) -> Kernel {
                            if (when_prepared) refuse(problem);
                            return refuse;
                          }});
    Device device = real;
    device.algorithms = [&](std::string_view op) {
      return op == "Conv" ? std::span<const Algorithm>(algorithms) : real.algorithms(op);
    };
    Context context(model_, {.device = &device});
    for (int round = 0; round < 2; ++round) EXPECT_EQ(Off(net_.Run(context)[0]), "");
    EXPECT_EQ(refusals, 1);
    EXPECT_TRUE(context.CpuNodes().empty());
  }
}

TEST_F(Streams, NothingIsTimedUnlessAskedOrTwice) {
  const std::string path = testing::TempDir() + "timed.json";
  const auto recordings = [&](bool measure) {
    ContextOptions options = options_;
    options.plan.policy.tuner = std::make_shared<Tuner>(measure, path);
    Context context(model_, options);
    return During([&] { net_.Run(context); }).recordings;
  };
  EXPECT_EQ(recordings(false), 0);
  EXPECT_GT(recordings(true), 0);
  EXPECT_EQ(recordings(true), 0);
}

TEST_F(Streams, ATensorOnAnotherDeviceIsRefused) {
  const DeviceTensor input(net_.inputs[0]);
  Context cpu(model_, {});
  Context other(model_, {.device = &OpenCudaDevice(1)});
  EXPECT_EQ(ErrorOf([&] { cpu.SetInput(0, &input.ref); }),
            "input \"in0\" is on CUDA device 0, but the context runs on the CPU");
  EXPECT_EQ(ErrorOf([&] { other.SetInput(0, &input.ref); }),
            "input \"in0\" is on CUDA device 0, but the context runs on CUDA device 1");
  EXPECT_EQ(Off(net_.Run(other)[0]), "");
}

}  // namespace
}  // namespace relite::test
