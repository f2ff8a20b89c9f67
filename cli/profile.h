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

struct StepProfile {
  std::string name;
  std::string op;
  std::string algorithm;
  std::string output;  // The first output's shape.
  bool naive;
  double flops;
  std::vector<Interval> runs;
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
