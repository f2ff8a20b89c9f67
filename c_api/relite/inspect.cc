#include "base/json_tree.h"
#include "c_api/relite/boundary.h"
#include "c_api/relite/handles.h"
#include "dnn/core/float_mode.h"

using namespace relite;

namespace {

using Json = nlohmann::json;

void DescribePorts(const std::vector<Port>& ports, Json& list) {
  list = Json::array();
  for (const Port& port : ports) {
    Json& entry = list.emplace_back(Json::object());
    entry["name"] = port.name;
    entry["dtype"] = ToString(port.declared.dtype);
    Json& shape = entry["shape"] = port.declared.ranked ? Json::array() : Json();
    for (const int64_t extent : port.declared.shape)
      shape.push_back(extent == kUnknown ? Json() : Json(extent));
  }
}

std::string Describe(ModelFile file) {
  if (file.unsupported.empty()) DeclareOutputShapes(file.graph);
  JsonTree tree;
  Json& all = tree.root;
  all["format"] = file.format;
  all["producer"] = file.producer;
  all["weight_bytes"] = WeightBytes(file.graph);
  DescribePorts(file.graph.inputs, all["inputs"]);
  DescribePorts(file.graph.outputs, all["outputs"]);
  Json& operators = all["operators"] = Json::object();
  for (const auto& [name, count] : file.operators) operators[name] = count;
  Json& unsupported = all["unsupported"] = Json::array();
  for (const UnsupportedOp& op : file.unsupported) {
    Json& entry = unsupported.emplace_back(Json::object());
    entry["name"] = op.name;
    entry["count"] = op.count;
    entry["reason"] = op.reason;
    entry["domain"] = op.domain;
    entry["version"] = op.version;
  }
  // Names from a file need not be UTF-8.
  return all.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace

relite_status relite_inspect_file(const char* path, const relite_options* options, char** json) {
  return Guard([&] {
    char*& out = Need(json, "json");
    const FloatMode mode(FloatMode::kStandard);
    out = NewString(Describe(ReadModelFile(NeedText(path, "path"), UsableOptions(options).read)));
  });
}

relite_status relite_inspect_memory(const void* bytes, size_t size, const relite_options* options,
                                    char** json) {
  return Guard([&] {
    char*& out = Need(json, "json");
    const FloatMode mode(FloatMode::kStandard);
    const auto file = NeedList(static_cast<const std::byte*>(bytes), size, "bytes");
    out = NewString(Describe(ReadModel(file, UsableOptions(options).read)));
  });
}

void relite_string_destroy(char* text) { delete[] text; }
