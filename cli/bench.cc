#include <algorithm>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/profile.h"
#include "cli/text.h"
#include "cli/trace.h"

namespace relite::cli {
namespace {

constexpr size_t kWarmUpRuns = 2;  // After the first, to fault the arena in and fill the caches.
constexpr size_t kMinRuns = 5;
constexpr size_t kMaxRuns = 100'000;
constexpr size_t kMaxProfiledRuns = 200;

std::vector<double> TimeWarmRuns(Session& session, const BenchArguments& arguments) {
  for (size_t run = 0; run < kWarmUpRuns; ++run) session.Run();
  const size_t least = arguments.runs > 0 ? arguments.runs : kMinRuns;
  const size_t most = arguments.runs > 0 ? arguments.runs : kMaxRuns;
  std::vector<double> seconds;
  const Stopwatch stopwatch;
  while (seconds.size() < least ||
         (seconds.size() < most && stopwatch.Seconds() < arguments.seconds)) {
    seconds.push_back(session.Run());
  }
  return seconds;
}

}  // namespace

void Bench(const BenchArguments& arguments) {
  const Stopwatch loading;
  const Model model(arguments.model);
  const double load_seconds = loading.Seconds();
  const std::vector<Tensor> inputs = MakeInputs(model, arguments.inputs, Missing::kRandom);
  Session session(model, inputs);
  const double first_seconds = session.Run();
  const std::vector<double> seconds = TimeWarmRuns(session, arguments);

  for (size_t i = 0; i < inputs.size(); ++i) {
    PrintLine("Input {} {}", Escaped(model.inputs()[i].name), TypeText(inputs[i].view()));
  }
  PrintLine("Ran on: {}", DescribeProcessor(arguments.model));
  PrintLine("Load: {:.3f} ms", 1e3 * load_seconds);
  PrintLine("First run: {:.3f} ms, with planning", 1e3 * first_seconds);
  PrintLine("Latency of {} warm runs, in ms", seconds.size());
  Row latencies;
  for (const double percent : {0, 50, 90, 99, 100}) {
    latencies.push_back(Format("{:.4f}", 1e3 * Percentile(seconds, percent)));
  }
  PrintTable(">>>>>", {{"min", "p50", "p90", "p99", "max"}, latencies});

  // Observed runs are separate, so that the observer's cost stays out of the latency.
  if (!arguments.profile && arguments.trace.empty()) return;
  const Profile profile = RecordProfile(session, std::min(seconds.size(), kMaxProfiledRuns));
  if (arguments.profile) PrintProfile(profile);
  if (!arguments.trace.empty()) {
    WriteTrace(arguments.trace, profile);
    PrintLine("\nWrote the trace to {}", Escaped(arguments.trace));
  }
}

}  // namespace relite::cli
