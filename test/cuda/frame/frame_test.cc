// The plug-in's devices and streams, and the emulator's and the checker's power to find mistakes.
#include <driver_types.h>
#include <gmock/gmock.h>

#include <thread>

#include "dnn/core/algorithm.h"
#include "dnn/core/plugin_loader.h"
#include "dnn/ops/elemwise.h"
#include "test/cuda/frame/probes/mistake.h"
#include "test/cuda/harness.h"
#include "test/support/random.h"

namespace relite::test {
namespace {

using cuda::Mistake;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

void ExpectFailure(ErrorCode code, const char* text, const std::function<void()>& body) {
  try {
    body();
    ADD_FAILURE() << "no error, expected: " << text;
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    EXPECT_THAT(error.what(), HasSubstr(text));
  }
  if (Emulator() != nullptr) EXPECT_EQ(Emulator()->last_error(), 0);
}

Case RelayCase(Mistake mistake, int64_t count = 50) {
  const Elemwise op = {Elemwise::Mode::kIdentity, {.alpha = static_cast<float>(mistake)}};
  return {"relay", op, {{Random(1).Floats({count})}}, {"relay"}};
}

// A number that travels from `in` through the device to `out`.
class Frame : public testing::Test {
 protected:
  explicit Frame(int id = 0) : device(OpenCudaDevice(id)) {}

  void Upload() const { stream->upload(memory.get(), &in, sizeof(in)); }
  void Download() const { stream->download(&out, memory.get(), sizeof(out)); }
  void RoundTrip() const {
    Upload();
    Download();
  }
  Replay RecordRoundTrip() const {
    return stream->record([&] { RoundTrip(); });
  }

  const Device& device;
  std::shared_ptr<const Stream> stream = device.make_stream();
  Buffer memory = device.allocate(2 * sizeof(int));
  Buffer pinned = device.allocate_pinned(2 * sizeof(int));
  int& in = *new (pinned.get()) int(1);
  int& out = *new (pinned.get() + sizeof(int)) int(0);
};

TEST_F(Frame, DescribesItself) {
  EXPECT_THAT(device.description,
              ContainsRegex(R"(\(sm_[0-9]+\), driver [0-9.]+, runtime 13\.0, .*build [0-9a-f]+$)"));
  EXPECT_EQ(&device, &OpenCudaDevice(0));
  for (const int id : {-1, CudaPlugin().device_count()})
    ExpectFailure(ErrorCode::kDevice, "there is no CUDA device", [&] { OpenCudaDevice(id); });
}

TEST_F(Frame, AllocatesAlignedMemoryOfAnySize) {
  for (const auto& allocate : {device.allocate, device.allocate_pinned}) {
    for (const int64_t bytes : {0, 1, 1000}) {
      const Buffer buffer = allocate(bytes);
      EXPECT_NE(buffer, nullptr);
      EXPECT_EQ(reinterpret_cast<intptr_t>(buffer.get()) % kDeviceAlignment, 0);
    }
  }
  stream->upload(nullptr, nullptr, 0);
  stream->download(nullptr, nullptr, 0);
  stream->Synchronize();
}

TEST_F(Frame, WorksOnAfterRunningOutOfMemory) {
  ExpectFailure(ErrorCode::kOutOfMemory, "cannot allocate 1099511627776 bytes of device memory",
                [&] { device.allocate(int64_t{1} << 40); });
  RoundTrip();
  stream->Synchronize();
  EXPECT_EQ(out, 1);
}

TEST_F(Frame, ARecordingRunsOnlyWhenReplayed) {
  stream->wait();  // There is no mark yet.
  const Replay replay = RecordRoundTrip();
  stream->record([] {})();
  stream->Synchronize();
  EXPECT_EQ(out, 0);
  for (const int value : {5, 6}) {
    in = value;
    replay();
    stream->mark();
    std::thread([&] { stream->wait(); }).join();
    EXPECT_EQ(out, value);
  }
}

TEST_F(Frame, AFailedRecordingKeepsItsCauseAndEnds) {
  const auto record = [&](const Sealed<void()>& enqueue) {
    return [&, enqueue] { stream->record(enqueue); };
  };
  ExpectFailure(ErrorCode::kUnsupported, "refused",
                record([] { Fail(ErrorCode::kUnsupported, "refused"); }));
  ExpectFailure(ErrorCode::kDevice, "cudaMalloc failed", record([&] { device.allocate(1); }));
  ExpectFailure(ErrorCode::kInternal, "a mark in a recording", record(stream->mark));
  ExpectFailure(ErrorCode::kInternal, "nest", record([&] { RecordRoundTrip(); }));
  RecordRoundTrip()();
  stream->Synchronize();
  EXPECT_EQ(out, 1);
}

TEST_F(Frame, MemoryMayComeAndGoWhileRecording) {
  Buffer garbage = device.allocate(1);
  stream->record([&] {
    garbage.reset();
    std::thread([&] { device.allocate(1); }).join();
    RoundTrip();
  })();
  stream->Synchronize();
  EXPECT_EQ(out, 1);
}

class Emulated : public Frame {
 protected:
  void SetUp() override {
    if (emulator == nullptr) GTEST_SKIP() << "this needs the emulator";
  }

  const EmulatorControl* emulator = Emulator();
};

TEST_F(Emulated, NamesWhatIsMissing) {
  const auto open = [] { OpenCudaDevice(2); };
  emulator->set_driver_version(0);
  ExpectFailure(ErrorCode::kDevice, "no NVIDIA driver was found", open);
  emulator->set_driver_version(12080);
  ExpectFailure(ErrorCode::kDevice, "driver is too old: it supports CUDA 12.8", open);
  emulator->set_driver_version(13000);
  emulator->fail_next("cudaGetDeviceCount", cudaErrorStubLibrary);
  ExpectFailure(ErrorCode::kDevice, "the toolkit's stub", open);
  emulator->fail_next("cudaGetDeviceCount", cudaErrorSystemDriverMismatch);
  ExpectFailure(ErrorCode::kDevice, "starting the NVIDIA driver failed", open);
  emulator->set_device_count(0);
  ExpectFailure(ErrorCode::kDevice, "no CUDA device was found", open);
  emulator->set_device_count(2);
  ExpectFailure(ErrorCode::kDevice, "no CUDA device 2: this machine has 2", open);
  emulator->set_device_count(3);
  emulator->set_compute_capability(75);
  ExpectFailure(ErrorCode::kDevice, "(sm_75), is too old: sm_80", open);
  emulator->set_compute_capability(90);
  emulator->fail_next("cudaSetDevice", cudaErrorDevicesUnavailable);
  ExpectFailure(ErrorCode::kDevice, "cudaSetDevice failed", open);
  setenv("RELITE_PROBE_IS_MISSING", "1", 1);
  ExpectFailure(ErrorCode::kDevice, "libprobe is missing", open);
  unsetenv("RELITE_PROBE_IS_MISSING");
  EXPECT_THAT(OpenCudaDevice(2).description, HasSubstr("probe 1.0"));
  emulator->set_device_count(2);
}

TEST_F(Emulated, EveryStatusIsCheckedAndNothingLeaks) {
  const EmulatorCounters before = ReadCounters();
  for (const char* function :
       {"cudaMalloc", "cudaHostAlloc", "cudaHostGetDevicePointer", "cudaStreamCreateWithFlags",
        "cudaEventCreateWithFlags", "cudaStreamGetDevice", "cudaStreamWaitEvent", "cudaMemcpyAsync",
        "cudaStreamBeginCapture", "cudaGraphInstantiate", "cudaGraphLaunch", "cudaEventRecord",
        "cudaEventSynchronize"}) {
    SCOPED_TRACE(function);
    emulator->fail_next(function, cudaErrorUnknown);
    ExpectFailure(ErrorCode::kDevice, "cudaErrorUnknown", [&] {
      const Buffer buffer = device.allocate(sizeof(in));
      const auto other = device.make_stream();
      other->redirect(cudaStreamLegacy);
      other->record([&] { other->upload(buffer.get(), &in, sizeof(in)); })();
      other->Synchronize();
    });
  }
  EXPECT_EQ(ReadCounters().live_objects, before.live_objects);
  EXPECT_EQ(ReadCounters().live_device_bytes, before.live_device_bytes);
}

TEST_F(Emulated, DeletersAreQuietOnceTheRuntimeUnloads) {
  testing::internal::CaptureStderr();
  emulator->fail_next("cudaFree", cudaErrorCudartUnloading);
  device.allocate(1);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  testing::internal::CaptureStderr();
  emulator->fail_next("cudaFree", cudaErrorUnknown);
  device.allocate(1);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("cleaning up"));
}

TEST_F(Emulated, TheCallersDeviceStaysCurrent) {
  // The emulator refuses work on a stream whose device is not current.
  const Device& second = OpenCudaDevice(1);
  EXPECT_THAT(Check(RelayCase(Mistake::kNone), {&second, second.make_stream()}).faults,
              ElementsAre());
  EXPECT_EQ(emulator->current_device(), 0);

  emulator->set_current_device(1);
  void* foreign = emulator->create_queue();
  ExpectFailure(ErrorCode::kInvalidArgument, "belongs to CUDA device 1, not 0",
                [&] { stream->redirect(foreign); });
  ExpectMatch({RelayCase(Mistake::kNone, 1000)});
  EXPECT_EQ(emulator->current_device(), 1);
  emulator->destroy_queue(foreign);
  emulator->set_current_device(0);
}

TEST_F(Emulated, WorkRunsOnlyUpToTheMark) {
  RoundTrip();
  stream->wait();
  EXPECT_EQ(out, 0);
  stream->mark();
  const int later = 2;
  stream->upload(memory.get(), &later, sizeof(later));
  Download();
  stream->wait();
  EXPECT_EQ(out, 1);
  stream->Synchronize();
  EXPECT_EQ(out, 2);
}

TEST_F(Emulated, TheOwnStreamFollowsTheLegacyStreamAndNoOther) {
  void* queue = emulator->create_queue();
  const int unordered = 2;
  emulator->copy(memory.get(), &in, sizeof(in), nullptr);
  emulator->copy(memory.get(), &unordered, sizeof(unordered), queue);
  Download();
  stream->Synchronize();
  EXPECT_EQ(out, 1);
  EXPECT_EQ(emulator->pending_work(queue), 1);
  emulator->drain_queue(queue);
  emulator->destroy_queue(queue);
}

TEST_F(Emulated, ACallersQueueGetsTheWorkAfterTheLastMark) {
  const Replay download = stream->record([&] { Download(); });
  void* queue = emulator->create_queue();
  Upload();
  stream->mark();
  stream->redirect(queue);
  download();
  emulator->drain_queue(queue);
  EXPECT_EQ(out, 1);

  in = 2;
  RoundTrip();
  stream->mark();
  emulator->destroy_queue(queue);
  stream->wait();
  EXPECT_EQ(out, 2);
  stream->redirect(nullptr);
  stream->Synchronize();
}

TEST_F(Emulated, AKernelsFaultFailsOneWait) {
  EXPECT_THAT(Check(RelayCase(Mistake::kReportsFault), {&device, stream}).faults,
              ElementsAre(HasSubstr("an index is out of range")));
  stream->Synchronize();

  const Operand operand = Operand::Of({DType::kF32, {1}});
  const Handle handle = {&device, stream};
  const std::array<void*, 2> data = {memory.get(), memory.get() + sizeof(float)};
  device.algorithms(Elemwise::kName)[0].prepare(
      {RelayCase(Mistake::kReportsFault).op, {&operand, 1}, {&operand, 1}, handle})(
      {data.data(), 1, nullptr, handle});
  ExpectFailure(ErrorCode::kInvalidArgument, "out of range", [&] { stream->Synchronize(); });
}

TEST_F(Emulated, TheEmulatorEnforcesTheRulesOfMemory) {
  int pageable = 0;
  ExpectFailure(ErrorCode::kDevice, "cudaErrorStreamCaptureUnsupported", [&] {
    stream->record([&] { stream->upload(memory.get(), &pageable, sizeof(pageable)); });
  });
  ExpectFailure(ErrorCode::kDevice, "recording a CUDA graph failed",
                [&] { stream->record([&] { emulator->forbid_during_capture(); }); });
  ExpectFailure(ErrorCode::kDevice, "cudaErrorInvalidValue",
                [&] { stream->upload(memory.get() + 5, &in, sizeof(in)); });
  ExpectFailure(ErrorCode::kOutOfMemory, "pinned", [&] { device.allocate_pinned(1LL << 40); });
  emulator->set_memory_limit(ReadCounters().live_device_bytes + 10);
  device.allocate(10);
  ExpectFailure(ErrorCode::kOutOfMemory, "11 bytes", [&] { device.allocate(11); });
  emulator->set_memory_limit(-1);

  Download();
  stream->Synchronize();
  EXPECT_EQ(out, -1);  // Poison.
  EXPECT_EXIT(*static_cast<volatile std::byte*>(memory.get()) = {},
              testing::KilledBySignal(SIGSEGV), "");
}

TEST_F(Emulated, TheCheckerFindsEachMistake) {
  for (const auto& [mistake, symptom] : std::initializer_list<std::pair<Mistake, const char*>>{
           {Mistake::kSkipsBarrier, "a replay gives another result"},
           {Mistake::kSplitsAtBarrier, "cudaErrorLaunchFailure"},
           {Mistake::kReadsUnsetShared, "element 0 is"},
           {Mistake::kWritesPastEnd, "it wrote outside"},
           {Mistake::kWritesInput, "it wrote to an input"},
           {Mistake::kPassesHostPointer, "cudaErrorIllegalAddress"},
           {Mistake::kAsksForLargeBlock, "needs more threads in a block"},
           {Mistake::kSkipsLimitCheck, "cudaErrorInvalidConfiguration"},
           {Mistake::kRefuses, "declined by all"}}) {
    EXPECT_THAT(Check(RelayCase(mistake), CudaHandle()).faults, ElementsAre(HasSubstr(symptom)));
  }
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // CUDA cannot be used after a plain fork.
  EXPECT_EXIT(ExpectMatch({RelayCase(Mistake::kReadsPastEnd, 64)}),
              testing::KilledBySignal(SIGSEGV), "A kernel crashed in Elemwise");
  EXPECT_EXIT(ExpectMatch({RelayCase(Mistake::kAssumesAlignment)}), testing::KilledBySignal(SIGILL),
              "A kernel crashed in Elemwise");
}

}  // namespace
}  // namespace relite::test
