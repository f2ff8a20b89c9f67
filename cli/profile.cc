#include "cli/profile.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "cli/text.h"

namespace relite::cli {
namespace {

StepProfile Describe(const relite_step* step) {
  const bool has_output = relite_step_output_count(step) > 0;
  return {.name = relite_step_name(step),
          .op = relite_step_operator(step),
          .algorithm = relite_step_algorithm(step),
          .output = has_output ? ShapeText(ShapeOf(*relite_step_output(step, 0))) : "",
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
                    is_anonymous ? described.output : "");
}

Cost MedianCost(const StepProfile& step) {
  const auto median = [&](auto field) {
    std::vector<double> samples(step.runs.size());
    std::ranges::transform(step.runs, samples.begin(), field);
    return Percentile(std::move(samples), 50);
  };
  return {median(&Cost::seconds), median(&Cost::flops), std::llround(median(&Cost::steps))};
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
  std::map<decltype(KeyOf(nullptr, {})), size_t> indices;
  const Stopwatch stopwatch;
  for (size_t run = 0; run < runs; ++run) {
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
    const std::string times = costs[i].steps == 1 ? "" : Format(" ({} times)", costs[i].steps);
    rows.push_back(CostRow(std::to_string(i), costs[i], total,
                           {op, algorithm, step.output, Escaped(step.name) + times}));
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
