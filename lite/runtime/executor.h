// Runs the steps of one plan.
#pragma once

#include <functional>
#include <list>

#include "dnn/core/cancellation.h"
#include "lite/plan/plan.h"

namespace relite {

// A step that has just finished.
struct Observation {
  const Step& step;
  const Device* device;
  void* const* outputs;
  double seconds;
};

using Observer = std::function<void(const Observation&)>;

class Executor {
 public:
  // What one run works with.
  struct Run {
    const Handle& handle;
    Cancellation& cancellation;
    const Observer& observer;  // May be empty.
    uint32_t observers_float_mode;
  };

  explicit Executor(Plan plan);

  Plan& plan() { return plan_; }
  const Plan& plan() const { return plan_; }
  bool only_enqueues() const { return segments_.size() == 1 && segments_[0].on_device; }

  // The plan is bound. Returns whether work is left on the stream.
  bool Execute(const Run& run);

 private:
  // Steps in a row that all run on the host, or are all enqueued on the device.
  struct Segment {
    size_t first;
    size_t last;
    bool on_device;
    bool recordable = true;
  };

  // The device's segments for one set of addresses.
  struct Recording {
    std::vector<void*> bases;
    std::vector<Replay> replays;  // By segment.
  };

  Recording* RecordingForBases();
  void RunStep(const Run& run, const Step& step) const;
  void RunSteps(const Run& run, const Segment& segment) const;
  void RunObserved(const Run& run) const;
  void Record(const Run& run, Segment& segment, Replay& replay) const;

  Plan plan_;
  std::vector<Segment> segments_;
  std::list<Recording> recordings_;  // The most recently used first.
};

}  // namespace relite
