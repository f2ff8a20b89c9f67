#include "cli/trace.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/files.h"

namespace relite::cli {
namespace {

using Json = nlohmann::json;

Json Event(const std::string& name, const Interval& interval, const Json& details) {
  return {{"name", name},
          {"ph", "X"},
          {"pid", 1},
          {"tid", 1},
          {"ts", 1e6 * interval.start},
          {"dur", 1e6 * interval.seconds},
          {"args", details}};
}

}  // namespace

void WriteTrace(const std::string& path, const Profile& profile) {
  Json events = Json::array();
  for (size_t run = 0; run < std::min(profile.runs.size(), kMaxTracedRuns); ++run) {
    events.push_back(Event("run", profile.runs[run], {{"index", run}}));
  }
  for (const StepProfile& step : profile.steps) {
    for (const Interval& interval : step.traced) {
      events.push_back(Event(step.op, interval,
                             {{"node", step.name},
                              {"algorithm", step.algorithm},
                              {"output", step.output},
                              {"flops", step.flops}}));
    }
  }
  const Json trace = {{"traceEvents", std::move(events)}};
  WriteFileAtomically(
      path, {trace.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace), "\n"});
}

}  // namespace relite::cli
