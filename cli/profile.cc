#include "cli/profile.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace relite::cli {
namespace {

StepProfile Describe(const relite_step* step) {
  const bool has_output = relite_step_output_count(step) > 0;
  return {.name = relite_step_name(step),
          .op = relite_step_operator(step),
          .algorithm = relite_step_algorithm(step),
          .output = has_output ? ShapeOf(*relite_step_output(step, 0)) : Shape(),
          .naive = (relite_step_attributes(step) & RELITE_ALGORITHM_NAIVE) != 0,
          .flops = relite_step_flops(step)};
}

// Recognises a step when it comes again, which its position cannot do behind control flow. Steps
// without a value's number share a key if nothing else tells them apart.
auto KeyOf(const relite_step* step, const StepProfile& described) {
  const std::string value = relite_step_output_name(step, 0);
  const int64_t id = relite_step_output_id(step, 0);
  const bool is_anonymous = id < 0 && value.empty();
  return std::tuple(id, value, described.name, described.op, described.algorithm,
                    is_anonymous ? described.output : Shape());
}

Cost MedianCost(const StepProfile& step) {
  const auto median = [&](auto field) {
    std::vector<double> samples(step.runs.size());
    std::ranges::transform(step.runs, samples.begin(), field);
    return Percentile(std::move(samples), 50);
  };
  return {median(&Cost::seconds), median(&Cost::flops), std::llround(median(&Cost::steps))};
}

}  // namespace

double Percentile(std::vector<double> samples, double percent) {
  std::ranges::sort(samples);
  const double position = percent / 100 * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)],
                   position - below);
}

Profile RecordProfile(Session& session, size_t runs, Progress& progress) {
  Profile profile;
  std::map<decltype(KeyOf(nullptr, {})), size_t> indices;
  const Stopwatch stopwatch;
  for (size_t run = 0; run < runs; ++run) {
    progress.Reach(static_cast<double>(run) / runs);
    const double start = stopwatch.Seconds();
    session.RunObserved([&](const relite_step* step) {
      const double end = stopwatch.Seconds();
      const double seconds = relite_step_seconds(step);
      StepProfile described = Describe(step);
      const auto [entry, is_new] = indices.emplace(KeyOf(step, described), profile.steps.size());
      if (is_new) profile.steps.push_back(std::move(described));
      StepProfile& known = profile.steps[entry->second];
      known.runs.resize(runs);
      known.runs[run].Add({seconds, relite_step_flops(step), 1});
      if (run < kMaxTracedRuns) known.traced.push_back({end - seconds, seconds});
    });
    profile.runs.push_back({start, stopwatch.Seconds() - start});
  }
  return profile;
}

ProfileSummary Summarize(const Profile& profile) {
  ProfileSummary summary = {.runs = profile.runs.size()};
  for (const StepProfile& step : profile.steps) {
    summary.steps.push_back(
        {step.op, step.algorithm, step.naive, MedianCost(step), 0, step.name, step.output});
    summary.total.Add(summary.steps.back().cost);
  }
  for (ProfileRow& step : summary.steps) {
    step.share = summary.total.seconds > 0 ? step.cost.seconds / summary.total.seconds : 0;
    auto sum = std::ranges::find_if(summary.algorithms, [&](const ProfileRow& row) {
      return row.op == step.op && row.algorithm == step.algorithm && row.naive == step.naive;
    });
    if (sum == summary.algorithms.end())
      sum = summary.algorithms.insert(sum, {step.op, step.algorithm, step.naive});
    sum->cost.Add(step.cost);
    sum->share += step.share;
  }
  std::ranges::sort(summary.algorithms, std::greater(), &ProfileRow::share);
  return summary;
}

}  // namespace relite::cli
