#include "lite/runtime/executor.h"

#include <chrono>

#include "dnn/core/float_mode.h"
#include "dnn/core/log.h"

namespace relite {
namespace {

// A caching allocator such as PyTorch's hands a loop the same addresses over and over: about as
// many as it has runs in flight, which the Python package keeps to 16.
constexpr size_t kMostRecordings = 40;

}  // namespace

Executor::Executor(Plan plan) : plan_(std::move(plan)) {
  for (size_t i = 0; i < plan_.steps().size(); ++i) {
    const Step& step = plan_.steps()[i];
    if (!step.kernel) continue;
    if (segments_.empty() || segments_.back().on_device != step.on_device)
      segments_.push_back({i, i, step.on_device});
    segments_.back().last = i + 1;
  }
}

// Null the first time that addresses are seen. That run warms the vendor libraries up, and a
// caller whose addresses never repeat does not pay for recordings that it would not use.
Executor::Recording* Executor::RecordingForBases() {
  const auto found = std::ranges::find(recordings_, plan_.device_bases(), &Recording::bases);
  if (found != recordings_.end()) {
    recordings_.splice(recordings_.begin(), recordings_, found);
    return &recordings_.front();
  }
  recordings_.push_front({plan_.device_bases(), std::vector<Replay>(segments_.size())});
  if (recordings_.size() > kMostRecordings) recordings_.pop_back();
  return nullptr;
}

void Executor::RunStep(const Run& run, const Step& step) const {
  run.cancellation.Check();
  if (!step.kernel) return;
  try {
    (*step.kernel)(plan_.ArgsOf(step, run.handle));
  } catch (const Error& error) {
    FailInStep(step, error);
  }
}

void Executor::RunSteps(const Run& run, const Segment& segment) const {
  for (size_t i = segment.first; i < segment.last; ++i) RunStep(run, plan_.steps()[i]);
}

void Executor::RunObserved(const Run& run) const {
  using Clock = std::chrono::steady_clock;
  for (const Step& step : plan_.steps()) {
    const Clock::time_point start = Clock::now();
    RunStep(run, step);
    if (step.on_device) run.handle.stream->Synchronize();
    const std::chrono::duration<double> took = Clock::now() - start;
    const FloatMode mode(run.observers_float_mode);
    run.observer({step, run.handle.device, plan_.ArgsOf(step, run.handle).data + step.input_count,
                  took.count()});
  }
}

// A segment that cannot be recorded still runs step by step, where any real fault shows again.
void Executor::Record(const Run& run, Segment& segment, Replay& replay) const {
  try {
    replay = run.handle.stream->record([&] { RunSteps(run, segment); });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    segment.recordable = false;
    Log(LogLevel::kWarning,
        StrCat("running without a CUDA Graph, which is slower: ", error.what()));
  }
}

bool Executor::Execute(const Run& run) {
  if (run.observer) {
    RunObserved(run);
    return false;
  }
  Recording* recording = run.handle.device != nullptr ? RecordingForBases() : nullptr;
  bool unfinished = false;
  for (size_t i = 0; i < segments_.size(); ++i) {
    Segment& segment = segments_[i];
    if (unfinished) run.handle.stream->Synchronize();
    unfinished = segment.on_device;
    Replay* replay = segment.on_device && recording != nullptr ? &recording->replays[i] : nullptr;
    if (replay != nullptr && !*replay && segment.recordable) Record(run, segment, *replay);
    if (replay != nullptr && *replay) {
      run.cancellation.Check();
      (*replay)();
    } else {
      RunSteps(run, segment);
    }
  }
  return unfinished;
}

}  // namespace relite
