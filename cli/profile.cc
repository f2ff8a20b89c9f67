#include "cli/profile.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "cli/text.h"

namespace relite::cli {
namespace {

struct Cost {
  double seconds = 0;
  double flops = 0;
  int steps = 0;

  void Add(const Cost& other) {
    seconds += other.seconds;
    flops += other.flops;
    steps += other.steps;
  }
};

StepProfile Describe(const relite_step* step) {
  const bool has_output = relite_step_output_count(step) > 0;
  return {.name = relite_step_name(step),
          .op = relite_step_operator(step),
          .algorithm = relite_step_algorithm(step),
          .output = has_output ? ShapeText(ShapeOf(*relite_step_output(step, 0))) : "",
          .naive = (relite_step_attributes(step) & RELITE_ALGORITHM_NAIVE) != 0,
          .flops = relite_step_flops(step)};
}

Cost MedianCost(const StepProfile& step) {
  std::vector<double> seconds(step.runs.size());
  std::ranges::transform(step.runs, seconds.begin(), &Interval::seconds);
  return {Percentile(std::move(seconds), 50), step.flops, 1};
}

// The columns that both tables begin with, then `rest`.
Row CostRow(std::string first, const Cost& cost, const Cost& total, const Row& rest) {
  const bool has_rate = cost.flops > 0 && cost.seconds > 0;
  Row row = {std::move(first), Format("{:.4f}", 1e3 * cost.seconds),
             Format("{:.1f}%", total.seconds > 0 ? 100 * cost.seconds / total.seconds : 0),
             has_rate ? Format("{:.1f}", cost.flops / cost.seconds / 1e9) : "-"};
  row.insert(row.end(), rest.begin(), rest.end());
  return row;
}

}  // namespace

double Percentile(std::vector<double> samples, double percent) {
  std::ranges::sort(samples);
  const double position = percent / 100 * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)],
                   position - below);
}

Profile RecordProfile(Session& session, size_t runs) {
  Profile profile;
  const Stopwatch stopwatch;
  for (size_t run = 0; run < runs; ++run) {
    const double start = stopwatch.Seconds();
    size_t index = 0;
    session.RunObserved([&](const relite_step* step) {
      const double end = stopwatch.Seconds();
      const double seconds = relite_step_seconds(step);
      if (index == profile.steps.size()) profile.steps.push_back(Describe(step));
      profile.steps[index++].runs.push_back({end - seconds, seconds});
    });
    profile.runs.push_back({start, stopwatch.Seconds() - start});
  }
  return profile;
}

void PrintProfile(const Profile& profile) {
  std::vector<Cost> costs;
  Cost total;
  for (const StepProfile& step : profile.steps) total.Add(costs.emplace_back(MedianCost(step)));

  std::map<Row, Cost> by_algorithm;
  std::vector<Row> rows = {
      {"step", "ms", "share", "GFLOP/s", "operator", "algorithm", "output", "name"}};
  for (size_t i = 0; i < costs.size(); ++i) {
    const StepProfile& step = profile.steps[i];
    const std::string op = Escaped(step.op);
    const std::string algorithm = step.algorithm + (step.naive ? " *" : "");
    rows.push_back(CostRow(std::to_string(i), costs[i], total,
                           {op, algorithm, step.output, Escaped(step.name)}));
    by_algorithm[{op, algorithm}].Add(costs[i]);
  }
  PrintLine("\nSteps (medians of {} runs)", profile.runs.size());
  PrintTable(">>>><<<<", rows);

  std::vector<std::pair<Row, Cost>> totals(by_algorithm.begin(), by_algorithm.end());
  std::ranges::sort(
      totals, [](const auto& a, const auto& b) { return a.second.seconds > b.second.seconds; });
  rows = {{"steps", "ms", "share", "GFLOP/s", "operator", "algorithm"}};
  for (const auto& [names, cost] : totals) {
    rows.push_back(CostRow(std::to_string(cost.steps), cost, total, names));
  }
  rows.push_back(CostRow(std::to_string(total.steps), total, total, {"total"}));
  WriteLine("\nAlgorithms");
  PrintTable(">>>><<", rows);
  if (std::ranges::any_of(profile.steps, &StepProfile::naive)) {
    WriteLine("\n* Naive reference code: no tuned algorithm takes this step.");
  }
}

}  // namespace relite::cli
