#include "cli/json_output.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/files.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

using Json = nlohmann::ordered_json;

// Names from a file need not be UTF-8, and may hold a terminal's control codes.
std::string Serialized(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

void Print(const Json& json) { WriteLine(Serialized(json, 2)); }

// JSON has no such numbers, and null would lose which it was.
Json Number(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return value;
}

Json Element(const Tensor& tensor, size_t index) {
  const long double value = tensor.At(index);
  switch (tensor.dtype().code) {
    case kDLBool:
      return value != 0;
    case kDLInt:
      return static_cast<int64_t>(value);
    case kDLUInt:
      return static_cast<uint64_t>(value);
    default:
      return Number(static_cast<double>(value));
  }
}

template <typename Item, typename Convert>
Json List(const std::vector<Item>& items, const Convert& convert) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

Json PortJson(const std::string& name, DLDataType dtype, const Shape& shape) {
  return {{"name", name}, {"dtype", DTypeName(dtype)}, {"shape", shape}};
}

Json ProcessorJson(const Processor& processor) {
  return {{"device", processor.device},
          {"precision", processor.precision},
          {"isa", processor.isa},
          {"threads", processor.threads}};
}

Json PredictionJson(const Prediction& prediction) {
  return List(prediction.best, [](const RankedClass& ranked) -> Json {
    return {{"class", ranked.index},
            {"label", ranked.label},
            {"score", Number(ranked.score)},
            {"probability", Number(ranked.probability)}};
  });
}

Json OutputJson(const RunReport::Output& output) {
  Json json = PortJson(output.name, output.tensor.dtype(), output.tensor.shape());
  if (!output.predictions.empty()) json["predictions"] = List(output.predictions, PredictionJson);
  if (output.file.empty()) {
    Json& values = json["values"] = Json::array();
    for (size_t i = 0; i < output.tensor.size(); ++i) values.push_back(Element(output.tensor, i));
  } else {
    json["file"] = output.file;
  }
  return json;
}

Json ProfileRowJson(const ProfileRow& row) {
  return {{"operator", row.op},
          {"algorithm", row.algorithm},
          {"naive", row.naive},
          {"count", row.cost.steps},
          {"ms", 1e3 * row.cost.seconds},
          {"share", row.share},
          {"gflops", row.cost.Gflops() > 0 ? Json(row.cost.Gflops()) : Json()}};
}

Json StepJson(const ProfileRow& step) {
  Json json = ProfileRowJson(step);
  json["name"] = step.name;
  json["shape"] = step.output;
  return json;
}

Json ComparisonJson(const Comparison& comparison) {
  Json json = {{comparison.is_output ? "output" : "node", comparison.name}};
  if (!comparison.is_output) {
    json["step"] = comparison.step;
    json["operator"] = comparison.op;
    json["computed_by"] = comparison.computed_by;
  }
  json["type"] = comparison.type;
  json["error"] = Number(comparison.difference.error);
  if (comparison.type == comparison.expected_type) {
    json["element"] = comparison.difference.index;
    json["actual"] = Number(comparison.difference.actual);
    json["expected"] = Number(comparison.difference.expected);
  } else {
    json["expected_type"] = comparison.expected_type;
  }
  return json;
}

Json TraceEvent(const std::string& name, const Interval& interval, const Json& details) {
  return {{"name", name},
          {"ph", "X"},
          {"pid", 1},
          {"tid", 1},
          {"ts", 1e6 * interval.start},
          {"dur", 1e6 * interval.seconds},
          {"args", details}};
}

}  // namespace

void PrintJson(const RunReport& report) {
  Print({{"outputs", List(report.outputs, OutputJson)},
         {"first_run_ms", 1e3 * report.seconds},
         {"ran_on", ProcessorJson(report.processor)}});
}

void PrintJson(const BenchReport& report) {
  const auto input_json = [](const BenchReport::Input& input) {
    return PortJson(input.name, input.dtype, input.shape);
  };
  Json json = {{"inputs", List(report.inputs, input_json)},
               {"ran_on", ProcessorJson(report.processor)},
               {"load_ms", 1e3 * report.load_seconds},
               {"first_run_ms", 1e3 * report.first_run_seconds},
               {"runs", report.runs}};
  for (const auto& [name, seconds] : report.latencies) json["latency_ms"][name] = 1e3 * seconds;
  if (report.profile) {
    json["steps"] = List(report.profile->steps, StepJson);
    json["algorithms"] = List(report.profile->algorithms, ProfileRowJson);
  }
  Print(json);
}

void PrintJson(const CheckReport& report) {
  Print({{"ok", report.ok()},
         {"tolerance", report.tolerance},
         {"comparisons", report.comparisons},
         {"worst", report.worst ? ComparisonJson(*report.worst) : Json()},
         {"ran_on", ProcessorJson(report.processor)}});
}

void PrintJson(const DevicesReport& report) {
  const Json cpu = {{"description", report.cpu},
                    {"instruction_sets", report.instruction_sets},
                    {"isa", report.defaults.isa},
                    {"threads", report.defaults.threads},
                    {"memory_limit", report.memory_limit}};
  const Json gpus = List(report.gpus, [](const DevicesReport::Gpu& gpu) -> Json {
    return {{"device", gpu.device}, {gpu.is_usable ? "description" : "error", gpu.description}};
  });
  Print({{"cpu", cpu},
         {"gpus", gpus},
         {"cuda_error", report.gpus.empty() ? Json(report.why_no_cuda) : Json()}});
}

void WriteTrace(const std::string& path, const Profile& profile) {
  Json events = Json::array();
  for (size_t run = 0; run < std::min(profile.runs.size(), kMaxTracedRuns); ++run) {
    events.push_back(TraceEvent("run", profile.runs[run], {{"index", run}}));
  }
  for (const StepProfile& step : profile.steps) {
    for (const Interval& interval : step.traced) {
      events.push_back(TraceEvent(step.op, interval,
                                  {{"node", step.name},
                                   {"algorithm", step.algorithm},
                                   {"output", ShapeText(step.output)},
                                   {"flops", step.flops}}));
    }
  }
  WriteFileAtomically(path, {Serialized({{"traceEvents", std::move(events)}}, -1), "\n"});
}

}  // namespace relite::cli
