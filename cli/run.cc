#include <algorithm>
#include <cmath>
#include <filesystem>

#include "cli/arrays/npy.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/inputs.h"
#include "cli/json_output.h"
#include "cli/output_names.h"
#include "cli/progress.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

std::vector<std::string> OutputNames(const Model& model) {
  std::vector<std::string> names(model.outputs().size());
  std::ranges::transform(model.outputs(), names.begin(), &Port::name);
  return names;
}

// The file for each output, which is empty if there is no --output.
std::vector<std::string> OutputPaths(const std::filesystem::path& output,
                                     const std::vector<std::string>& names) {
  if (output.empty()) return std::vector<std::string>(names.size());
  if (std::error_code ignored; !is_directory(output, ignored)) {
    if (output.extension() == ".npz" || output.extension() == ".pb") {
      Fail<UsageError>("--output takes a folder or a .npy file, not {}", Quoted(output.string()));
    }
    if (output.extension() == ".npy") {
      if (names.size() == 1) return {output};
      Fail<UsageError>("{} cannot hold {} outputs; give a folder, or --select one",
                       Quoted(output.string()), names.size());
    }
  }
  std::vector<std::string> paths = OutputFileNames(names);
  for (std::string& path : paths) path = output / path;
  return paths;
}

void RequireLabelledOutput(const std::vector<Tensor>& outputs, const std::string& path,
                           size_t count) {
  std::vector<std::string> types;
  for (const Tensor& output : outputs) {
    if (HasClasses(output, count)) return;
    types.push_back(TypeText(output.view()));
  }
  Fail("{} has {} label(s), one a line, but no output has that many classes: the model gives {}",
       Quoted(path), count, Joined(types));
}

RunReport RunOnce(const RunArguments& arguments) {
  Progress progress("Loading");
  const Model model(arguments.model);
  const std::vector<Tensor> inputs = MakeInputs(model, arguments.inputs, Missing::kError);
  std::vector<std::string> labels;
  if (!arguments.labels.empty()) labels = ReadLabels(arguments.labels);
  Session session(model, inputs);
  if (!arguments.selected.empty()) session.Select(arguments.selected);
  const auto names = arguments.selected.empty() ? OutputNames(model) : arguments.selected;
  const std::vector<std::string> paths = OutputPaths(arguments.output, names);

  progress.Begin(arguments.model.tune ? "Tuning" : "Running");
  RunReport report = {.seconds = session.Run(), .processor = ProcessorFor(arguments.model)};
  std::vector<Tensor> outputs = session.CopyOutputs();
  if (!labels.empty()) RequireLabelledOutput(outputs, arguments.labels, labels.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!paths[i].empty()) {
      const std::string folder = std::filesystem::path(paths[i]).parent_path();
      if (!folder.empty()) CreateFolder(folder);
      WriteNpy(paths[i], outputs[i]);
    }
    std::vector<Prediction> predictions;
    if (HasClasses(outputs[i], labels.size()))
      predictions = Predict(outputs[i], labels, arguments.top);
    report.outputs.push_back({names[i], std::move(outputs[i]), std::move(predictions), paths[i]});
  }
  return report;
}

std::string Summary(const Tensor& tensor) {
  constexpr size_t kMaxListed = 10;
  if (tensor.size() == 0) return "empty";
  const auto number = [&](long double value) {
    return IsFloat(tensor.dtype()) ? Format("{:.6g}", value) : Format("{:.0f}", value);
  };
  if (tensor.size() <= kMaxListed) {
    std::vector<std::string> listed(tensor.size());
    for (size_t i = 0; i < listed.size(); ++i) listed[i] = number(tensor.At(i));
    return Joined(listed);
  }
  std::vector<double> values = tensor.Values();
  const size_t nans = std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return "all NaN";
  double sum = 0;
  for (const double value : values) sum += value;
  const std::string text = Format("min {}, mean {:.6g}, max {}", number(std::ranges::min(values)),
                                  sum / values.size(), number(std::ranges::max(values)));
  return nans == 0 ? text : Format("{}, {} NaN", text, nans);
}

void PrintPrediction(std::string_view title, const Prediction& prediction) {
  if (prediction.best.empty()) return PrintLine("{}: none, because the scores hold NaN", title);
  std::vector<Row> rows = {
      {"class", "score", prediction.by_softmax ? "softmax" : "probability", "label"}};
  for (const RankedClass& ranked : prediction.best) {
    rows.push_back({std::to_string(ranked.index), Format("{:.4f}", ranked.score),
                    Format("{:.2f}%", 100 * ranked.probability), Escaped(ranked.label)});
  }
  PrintLine("{}: {}", title, Styled(Style::kGreen, Escaped(prediction.best.front().label)));
  PrintTable(">>><", rows);
}

void PrintText(const RunReport& report) {
  for (const auto& [name, tensor, predictions, file] : report.outputs) {
    const std::string title =
        Format("Output {} {}", Styled(Style::kBold, Escaped(name)), TypeText(tensor.view()));
    if (predictions.empty()) {
      PrintLine("{}: {}", title, Summary(tensor));
    } else if (report.outputs.size() > 1) {
      WriteLine(title);
    }
    for (size_t item = 0; item < predictions.size(); ++item) {
      PrintPrediction(
          predictions.size() == 1 ? "Prediction" : Format("Prediction for item {}", item),
          predictions[item]);
    }
    if (!file.empty()) PrintLine("Wrote {} to {}", Escaped(name), Escaped(file));
  }
  PrintLine("Latency: {:.3f} ms (first run, with planning; `relite bench` times warm runs)",
            1e3 * report.seconds);
  PrintLine("Ran on: {}", report.processor.Text());
}

}  // namespace

void Run(const RunArguments& arguments) {
  const RunReport report = RunOnce(arguments);
  arguments.json ? PrintJson(report) : PrintText(report);
}

}  // namespace relite::cli
