#include <algorithm>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/json_output.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

constexpr size_t kWarmUpRuns = 2;  // After the first, to fault the arena in and fill the caches.
constexpr size_t kMinRuns = 5;
constexpr size_t kMaxRuns = 100'000;
constexpr size_t kMaxProfiledRuns = 200;
constexpr std::pair<const char*, double> kPercentiles[] = {
    {"min", 0}, {"p50", 50}, {"p90", 90}, {"p99", 99}, {"max", 100}};

std::vector<double> TimeWarmRuns(Session& session, const BenchArguments& arguments,
                                 Progress& progress) {
  for (size_t run = 0; run < kWarmUpRuns; ++run) session.Run();
  const double least = arguments.runs > 0 ? arguments.runs : kMinRuns;
  const double most = arguments.runs > 0 ? arguments.runs : kMaxRuns;
  std::vector<double> seconds;
  const Stopwatch stopwatch;
  for (double share = 0; share < 1;) {
    progress.Reach(share);
    seconds.push_back(session.Run());
    share = std::clamp(stopwatch.Seconds() / arguments.seconds, seconds.size() / most,
                       seconds.size() / least);
  }
  return seconds;
}

BenchReport Measure(const BenchArguments& arguments) {
  Progress progress("Loading");
  const Stopwatch loading;
  const Model model(arguments.model);
  BenchReport report = {.load_seconds = loading.Seconds()};
  report.processor = ProcessorFor(arguments.model);
  const std::vector<Tensor> inputs = MakeInputs(model, arguments.inputs, Missing::kRandom);
  for (size_t i = 0; i < inputs.size(); ++i) {
    report.inputs.push_back({model.inputs()[i].name, inputs[i].dtype(), inputs[i].shape()});
  }

  progress.Begin(arguments.model.tune ? "Tuning" : "Warming up");
  Session session(model, inputs);
  report.first_run_seconds = session.Run();
  progress.Begin("Measuring");
  const std::vector<double> seconds = TimeWarmRuns(session, arguments, progress);
  report.runs = seconds.size();
  for (const auto& [name, percent] : kPercentiles)
    report.latencies.push_back({name, Percentile(seconds, percent)});

  // Observed runs are separate, so that the observer's cost stays out of the latency.
  if (arguments.profile || !arguments.trace.empty()) {
    progress.Begin("Profiling");
    const Profile profile =
        RecordProfile(session, std::min(report.runs, kMaxProfiledRuns), progress);
    if (arguments.profile) report.profile = Summarize(profile);
    if (!arguments.trace.empty()) WriteTrace(arguments.trace, profile);
  }
  return report;
}

// The columns that both tables begin with.
Row CostRow(size_t number, const ProfileRow& row) {
  return {std::to_string(number),
          Format("{:.4f}", 1e3 * row.cost.seconds),
          Format("{:.1f}%", 100 * row.share),
          row.cost.Gflops() > 0 ? Format("{:.1f}", row.cost.Gflops()) : "-",
          Escaped(row.op),
          row.algorithm + (row.naive ? " *" : "")};
}

void PrintProfile(const ProfileSummary& profile) {
  std::vector<Row> rows = {
      {"step", "ms", "share", "GFLOP/s", "operator", "algorithm", "output", "name"}};
  for (const ProfileRow& step : profile.steps) {
    const std::string times = step.cost.steps == 1 ? "" : Format(" ({} times)", step.cost.steps);
    Row& row = rows.emplace_back(CostRow(rows.size() - 1, step));
    row.insert(row.end(), {ShapeText(step.output), Escaped(step.name) + times});
  }
  PrintHeading(Format("Steps (medians of {} runs)", profile.runs));
  PrintTable(">>>><<<<", rows);

  rows = {{"steps", "ms", "share", "GFLOP/s", "operator", "algorithm"}};
  for (const ProfileRow& sum : profile.algorithms) rows.push_back(CostRow(sum.cost.steps, sum));
  rows.push_back(CostRow(profile.total.steps, {.op = "total", .cost = profile.total, .share = 1}));
  PrintHeading("Algorithms");
  PrintTable(">>>><<", rows);
  if (std::ranges::any_of(profile.steps, &ProfileRow::naive)) {
    PrintLine("\n{}", Styled(Style::kYellow,
                             "* Naive reference code: no tuned algorithm takes this step."));
  }
}

void PrintText(const BenchReport& report) {
  for (const auto& [name, dtype, shape] : report.inputs) {
    PrintLine("Input {} {}{}", Escaped(name), DTypeName(dtype), ShapeText(shape));
  }
  PrintLine("Ran on: {}", report.processor.Text());
  PrintLine("Load: {:.3f} ms", 1e3 * report.load_seconds);
  PrintLine("First run: {:.3f} ms, with planning", 1e3 * report.first_run_seconds);
  WriteLine(Styled(Style::kBold, Format("Latency of {} warm runs, in ms", report.runs)));
  Row names, milliseconds;
  for (const auto& [name, seconds] : report.latencies) {
    names.emplace_back(name);
    milliseconds.push_back(Format("{:.4f}", 1e3 * seconds));
  }
  PrintTable(std::string(names.size(), '>'), {names, milliseconds});
  if (report.profile) PrintProfile(*report.profile);
}

}  // namespace

void Bench(const BenchArguments& arguments) {
  const BenchReport report = Measure(arguments);
  if (arguments.json) return PrintJson(report);
  PrintText(report);
  if (!arguments.trace.empty()) PrintLine("\nWrote the trace to {}", Escaped(arguments.trace));
}

}  // namespace relite::cli
