#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/tensor.h"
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
  PrintLine("\n{}", title);
  PrintTable("<<", rows);
}

void PrintOperators(const Json& counts) {
  std::vector<Row> rows;
  for (const auto& [name, count] : counts.items()) rows.push_back({Escaped(name), count.dump()});
  WriteLine("\nOperators");
  PrintTable("<>", rows);
}

void PrintUnsupported(const Json& entries) {
  std::vector<Row> rows;
  for (const Json& entry : entries) {
    // A reason is one of the library's messages, in which names are already escaped.
    const std::string reason = entry.at("reason");
    rows.push_back({Text(entry.at("name")), entry.at("count").dump(),
                    reason.empty() ? "not implemented" : reason});
  }
  WriteLine(rows.empty() ? "\nEverything is supported." : "\nUnsupported");
  PrintTable("<><", rows);
}

}  // namespace

void Inspect(const InspectArguments& arguments) {
  const Json model =
      Json::parse(Create<char>(relite_inspect_file, arguments.path.c_str(), nullptr).get());
  if (arguments.json) return WriteLine(model.dump(2, ' ', /*ensure_ascii=*/true));

  PrintLine("Format: {}", Text(model.at("format")));
  const std::string producer = Text(model.at("producer"));
  if (!producer.empty()) PrintLine("Producer: {}", producer);
  PrintLine("Weights: {:.3f} MB", model.at("weight_bytes").get<double>() / 1e6);
  PrintPorts("Inputs", model.at("inputs"));
  PrintPorts("Outputs", model.at("outputs"));
  PrintOperators(model.at("operators"));
  PrintUnsupported(model.at("unsupported"));
}

}  // namespace relite::cli
