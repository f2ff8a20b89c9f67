#include <nlohmann/json.hpp>

#include "c_api/relite/boundary.h"
#include "c_api/relite/handles.h"
#include "dnn/core/float_mode.h"

using namespace relite;

namespace {

using Json = nlohmann::json;

Json DescribePorts(const std::vector<Port>& ports) {
  Json list = Json::array();
  for (const Port& port : ports) {
    Json shape = port.declared.ranked ? Json::array() : Json();
    for (const int64_t extent : port.declared.shape)
      shape.push_back(extent == kUnknown ? Json() : Json(extent));
    list.push_back(
        {{"name", port.name}, {"dtype", ToString(port.declared.dtype)}, {"shape", shape}});
  }
  return list;
}

std::string Describe(ModelFile file) {
  if (file.unsupported.empty()) DeclareOutputShapes(file.graph);
  Json unsupported = Json::array();
  for (const UnsupportedOp& op : file.unsupported) {
    unsupported.push_back({{"name", op.name},
                           {"count", op.count},
                           {"reason", op.reason},
                           {"domain", op.domain},
                           {"version", op.version}});
  }
  const Json all = {{"format", file.format},
                    {"producer", file.producer},
                    {"inputs", DescribePorts(file.graph.inputs)},
                    {"outputs", DescribePorts(file.graph.outputs)},
                    {"operators", file.operators},
                    {"unsupported", unsupported},
                    {"weight_bytes", WeightBytes(file.graph)}};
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
