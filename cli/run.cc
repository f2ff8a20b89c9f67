#include <algorithm>
#include <cmath>
#include <filesystem>

#include "cli/commands.h"
#include "cli/files.h"
#include "cli/inputs.h"
#include "cli/labels.h"
#include "cli/npy.h"
#include "cli/output_names.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

std::string Summary(const Tensor& tensor) {
  constexpr size_t kMaxListed = 10;
  std::vector<double> values = tensor.Values();
  if (values.empty()) return "empty";
  const auto number = [&](double value) {
    return IsFloat(tensor.dtype()) ? Format("{:.6g}", value) : Format("{}", value);
  };
  std::string text;
  if (values.size() <= kMaxListed) {
    for (const double value : values) text += (text.empty() ? "" : ", ") + number(value);
    return text;
  }
  const size_t nans = std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return "all NaN";
  double sum = 0;
  for (const double value : values) sum += value;
  text = Format("min {}, mean {:.6g}, max {}", number(std::ranges::min(values)),
                sum / values.size(), number(std::ranges::max(values)));
  return nans == 0 ? text : Format("{}, {} NaN", text, nans);
}

void RequireLabelledOutput(const std::vector<Tensor>& outputs, const std::string& path,
                           size_t count) {
  std::string types;
  for (const Tensor& output : outputs) {
    if (HasClasses(output, count)) return;
    types += (types.empty() ? "" : ", ") + TypeText(output.view());
  }
  Fail("{} has {} label(s), one a line, but no output has that many classes: the model gives {}",
       Quoted(path), count, types);
}

void WriteOutputs(const Model& model, const std::vector<Tensor>& outputs,
                  const std::string& folder) {
  CreateFolder(folder);
  std::vector<std::string> names;
  for (const Port& port : model.outputs()) names.push_back(port.name);
  const std::vector<std::string> files = OutputFileNames(names);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string path = std::filesystem::path(folder) / files[i];
    WriteNpy(path, outputs[i]);
    PrintLine("Wrote {} to {}", Escaped(names[i]), Escaped(path));
  }
}

}  // namespace

void Run(const RunArguments& arguments) {
  const Model model(arguments.model);
  const std::vector<Tensor> inputs = MakeInputs(model, arguments.inputs, Missing::kError);
  std::vector<std::string> labels;
  if (!arguments.labels.empty()) labels = ReadLabels(arguments.labels);

  Session session(model, inputs);
  const double seconds = session.Run();
  const std::vector<Tensor> outputs = session.CopyOutputs();
  if (!labels.empty()) RequireLabelledOutput(outputs, arguments.labels, labels.size());

  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string title =
        Format("Output {} {}", Escaped(model.outputs()[i].name), TypeText(outputs[i].view()));
    if (HasClasses(outputs[i], labels.size())) {
      if (outputs.size() > 1) WriteLine(title);
      PrintPredictions(outputs[i], labels, arguments.top);
    } else {
      PrintLine("{}: {}", title, Summary(outputs[i]));
    }
  }
  if (!arguments.output_folder.empty()) WriteOutputs(model, outputs, arguments.output_folder);
  PrintLine("Latency: {:.3f} ms (first run, with planning; `relite bench` times warm runs)",
            1e3 * seconds);
  PrintLine("Ran on: {}", DescribeProcessor(arguments.model));
}

}  // namespace relite::cli
