// Times one algorithm on scratch operands.
#include <chrono>
#include <cstring>
#include <limits>

#include "dnn/core/float_mode.h"
#include "dnn/core/tuner.h"

namespace relite {
namespace {

// A launch takes microseconds, which would hide a small kernel's time. Replaying several from one
// recording shows them as a plan runs them.
constexpr int kLaunchesPerReplay = 8;
constexpr int kLeastRounds = 3;
constexpr int kMostRounds = 20;
constexpr std::chrono::milliseconds kBudget{10};

Buffer Zeros(const Handle& handle, int64_t bytes) {
  Buffer host = AllocateHost(bytes);
  std::memset(host.get(), 0, bytes);
  if (handle.device == nullptr) return host;
  Buffer device = handle.device->allocate(bytes);
  handle.stream->upload(device.get(), host.get(), bytes);
  handle.stream->Synchronize();
  return device;
}

// The shortest of several runs.
double ShortestSeconds(const std::function<void()>& run) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + kBudget;
  Clock::duration shortest = Clock::duration::max();
  for (int round = 0; round < kMostRounds && (round < kLeastRounds || Clock::now() < deadline);
       ++round) {
    const Clock::time_point start = Clock::now();
    run();
    shortest = std::min(shortest, Clock::now() - start);
  }
  return std::chrono::duration<double>(shortest).count();
}

double Measure(const Algorithm& algorithm, const Problem& given) {
  Handle handle = given.handle;
  handle.packs = std::make_shared<PackCache>(0);  // The losers' packs should not outlive this.
  std::vector<Operand> inputs(given.inputs.begin(), given.inputs.end());
  std::vector<Operand> outputs(given.outputs.begin(), given.outputs.end());
  const Problem problem = {given.op, inputs, outputs, handle};

  std::vector<Buffer> memory;
  std::vector<void*> data;
  const auto add = [&](Operand& operand, Layout layout, const Dims& order) {
    operand.strides = CompactStrides(operand.shape, OrderFor(layout, order));
    data.push_back(operand.present ? memory.emplace_back(Zeros(handle, operand.bytes())).get()
                                   : nullptr);
  };
  for (int i = 0; i < given.inputs.size(); ++i) {
    const Layout layout = inputs[i].present ? algorithm.input_layout(given, i) : Layout::kAny;
    add(inputs[i], layout, OrderOf(inputs[i].shape, inputs[i].strides));
  }
  for (Operand& output : outputs) {
    const bool like_input = !inputs.empty() && inputs[0].rank() == output.rank();
    add(output, algorithm.output_layout,
        like_input ? OrderOf(inputs[0].shape, inputs[0].strides) : RowMajorOrder(output.rank()));
  }
  const Buffer workspace = Zeros(handle, algorithm.workspace(given));
  const Kernel kernel = algorithm.prepare(problem);
  const Args args = {data.data(), problem.inputs.size(), workspace.get(), handle};

  const FloatMode mode(FloatMode::kFlushDenormals);
  kernel(args);
  if (handle.device == nullptr) return ShortestSeconds([&] { kernel(args); });
  handle.stream->Synchronize();
  const Replay replay = handle.stream->record([&] {
    for (int i = 0; i < kLaunchesPerReplay; ++i) kernel(args);
  });
  return ShortestSeconds([&] {
           replay();
           handle.stream->Synchronize();
         }) /
         kLaunchesPerReplay;
}

}  // namespace

double MeasureSeconds(const Algorithm& algorithm, const Problem& problem) {
  try {
    return Measure(algorithm, problem);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported && error.code() != ErrorCode::kOutOfMemory) throw;
    return std::numeric_limits<double>::infinity();
  }
}

}  // namespace relite
