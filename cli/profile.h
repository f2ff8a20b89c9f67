// Where the time of a run goes.
#pragma once

#include <string>
#include <vector>

#include "cli/progress.h"
#include "cli/session.h"

namespace relite::cli {

struct Interval {
  double start;  // Seconds since the first profiled run began.
  double seconds;
};

// Enough to show how runs vary, while a trace stays small.
constexpr size_t kMaxTracedRuns = 20;

struct Cost {
  double seconds = 0;
  double flops = 0;
  int64_t steps = 0;

  void Add(const Cost& other) {
    seconds += other.seconds;
    flops += other.flops;
    steps += other.steps;
  }
  // 0 where the operator counts no arithmetic.
  double Gflops() const { return seconds > 0 ? flops / seconds / 1e9 : 0; }
};

// Behind control flow, a step can be reached any number of times in a run.
struct StepProfile {
  std::string name;
  std::string op;
  std::string algorithm;
  Shape output;  // The first output's shape, the first time.
  bool naive;
  double flops;                  // The first time.
  std::vector<Cost> runs;        // The total in each run.
  std::vector<Interval> traced;  // Every time, in the first kMaxTracedRuns runs.
};

struct Profile {
  std::vector<Interval> runs;
  std::vector<StepProfile> steps;
};

Profile RecordProfile(Session& session, size_t runs, Progress& progress);

// A step's medians, or their sum for an algorithm.
struct ProfileRow {
  std::string op;
  std::string algorithm;
  bool naive = false;
  Cost cost;
  double share = 0;  // Of the time of all steps.
  std::string name;  // This and the next are only a step's.
  Shape output;
};

struct ProfileSummary {
  size_t runs;
  std::vector<ProfileRow> steps;
  std::vector<ProfileRow> algorithms;  // The costliest first.
  Cost total;
};

ProfileSummary Summarize(const Profile& profile);

// Interpolates between the two nearest of the samples, of which there is at least one.
double Percentile(std::vector<double> samples, double percent);

}  // namespace relite::cli
