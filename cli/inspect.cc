#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/progress.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string Text(const Json& string) { return Escaped(string.get<std::string>()); }

std::string DeclaredShape(const Json& extents) {
  if (extents.is_null()) return "[...]";
  Shape shape;
  for (const Json& extent : extents)
    shape.push_back(extent.is_null() ? kFree : extent.get<int64_t>());
  return ShapeText(shape);
}

void PrintPorts(std::string_view title, const Json& ports) {
  std::vector<Row> rows;
  for (const Json& port : ports) {
    rows.push_back(
        {Text(port.at("name")), Text(port.at("dtype")) + DeclaredShape(port.at("shape"))});
  }
  PrintHeading(title);
  PrintTable("<<", rows);
}

void PrintOperators(const Json& counts) {
  std::vector<Row> rows;
  for (const auto& [name, count] : counts.items()) rows.push_back({Escaped(name), count.dump()});
  PrintHeading("Operators");
  PrintTable("<>", rows);
}

void PrintUnsupported(const Json& entries) {
  std::vector<Row> rows;
  for (const Json& entry : entries) {
    // A reason is one of the library's messages, in which names are already escaped.
    const std::string reason = entry.at("reason");
    const std::string domain = Text(entry.at("domain"));
    rows.push_back({Text(entry.at("name")), entry.at("count").dump(),
                    domain.empty() ? "" : Format("{} opset {}", domain, entry.at("version").dump()),
                    reason.empty() ? "not implemented" : reason});
  }
  PrintLine("\n{}", rows.empty() ? Styled(Style::kGreen, "Everything is supported.")
                                 : Styled(Style::kRed, "Unsupported"));
  PrintTable("<><<", rows);
}

void PrintDescription(const Json& model) {
  PrintLine("Format: {}", Text(model.at("format")));
  const std::string producer = Text(model.at("producer"));
  if (!producer.empty()) PrintLine("Producer: {}", producer);
  PrintLine("Weights: {:.3f} MB", model.at("weight_bytes").get<double>() / 1e6);
  PrintPorts("Inputs", model.at("inputs"));
  PrintPorts("Outputs", model.at("outputs"));
  PrintOperators(model.at("operators"));
  PrintUnsupported(model.at("unsupported"));
}

Json Describe(const std::string& path) {
  const Progress progress("Loading");
  return Json::parse(DescribeModel(path));
}

struct Placement {
  std::string inputs;  // The shapes that it holds for.
  std::vector<CpuNode> cpu_nodes;
};

Placement Place(const InspectArguments& arguments) {
  const Progress progress("Planning");
  const Model model(arguments.model);
  const std::vector<Tensor> inputs = MakeInputs(model, arguments.inputs, Missing::kSmallestRandom);
  Placement placement;
  for (size_t i = 0; i < inputs.size(); ++i) {
    placement.inputs += Format("{} {} {}", i == 0 ? " with" : ",", Escaped(model.inputs()[i].name),
                               ShapeText(inputs[i].shape()));
  }
  try {
    placement.cpu_nodes = Session(model, inputs).CpuNodes();
  } catch (const std::runtime_error& error) {
    Fail("cannot plan the model{} (see --shape and --input): {}", placement.inputs, error.what());
  }
  return placement;
}

void PrintPlacement(const Placement& placement, const std::string& device) {
  if (placement.cpu_nodes.empty()) {
    return PrintLine("\nEvery node runs on {}{}.", device, placement.inputs);
  }
  std::vector<Row> rows;
  rows.reserve(placement.cpu_nodes.size());
  for (const CpuNode& node : placement.cpu_nodes) {
    rows.push_back({Escaped(node.name), Escaped(node.op), node.reason});
  }
  PrintHeading(Format("On the CPU instead of {}{}", device, placement.inputs));
  PrintTable("<<<", rows);
}

Json ToJson(const std::vector<CpuNode>& nodes) {
  Json list = Json::array();
  for (const CpuNode& node : nodes) {
    list.push_back({{"name", node.name}, {"operator", node.op}, {"reason", node.reason}});
  }
  return list;
}

}  // namespace

void Inspect(const InspectArguments& arguments) {
  const bool has_device = arguments.model.device != "cpu";
  if (!has_device && !(arguments.inputs.files.empty() && arguments.inputs.shapes.empty())) {
    Fail<UsageError>("inspect takes --shape and --input only with --device cuda");
  }
  Json model = Describe(arguments.model.path);
  if (arguments.json) {
    if (has_device) model["cpu_nodes"] = ToJson(Place(arguments).cpu_nodes);
    return WriteLine(model.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
  }
  // The description comes first, since it is of use even where the model or the device cannot run.
  PrintDescription(model);
  if (has_device) PrintPlacement(Place(arguments), arguments.model.device);
}

}  // namespace relite::cli
