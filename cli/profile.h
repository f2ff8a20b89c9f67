// Where the time of a run goes.
#pragma once

#include <string>
#include <vector>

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
};

// Behind control flow, a step can be reached any number of times in a run.
struct StepProfile {
  std::string name;
  std::string op;
  std::string algorithm;
  std::string output;  // The first output's shape, the first time.
  bool naive;
  double flops;                  // The first time.
  std::vector<Cost> runs;        // The total in each run.
  std::vector<Interval> traced;  // Every time, in the first kMaxTracedRuns runs.
};

struct Profile {
  std::vector<Interval> runs;
  std::vector<StepProfile> steps;
};

Profile RecordProfile(Session& session, size_t runs);
void PrintProfile(const Profile& profile);

// Interpolates between the two nearest of the samples, of which there is at least one.
double Percentile(std::vector<double> samples, double percent);

}  // namespace relite::cli
