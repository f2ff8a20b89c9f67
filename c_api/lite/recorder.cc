#include "c_api/lite/recorder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <iomanip>

#include "base/json_tree.h"
#include "c_api/lite/dump_format.h"

namespace relite::lite {
namespace {

using Json = nlohmann::json;

template <typename T>
double Load(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return static_cast<double>(value);
}

double LoadBfloat(const std::byte* address) {
  return std::bit_cast<float>(static_cast<uint32_t>(Load<uint16_t>(address)) << 16);
}

struct Type {
  uint8_t code;
  uint8_t bits;
  const char* name;
  double (*load)(const std::byte*);
};

constexpr Type kTypes[] = {
    {kDLFloat, 32, "Float32", Load<float>},  {kDLUInt, 8, "Uint8", Load<uint8_t>},
    {kDLInt, 8, "Int8", Load<int8_t>},       {kDLInt, 16, "Int16", Load<int16_t>},
    {kDLInt, 32, "Int32", Load<int32_t>},    {kDLFloat, 16, "Float16", Load<_Float16>},
    {kDLBfloat, 16, "BFloat16", LoadBfloat}, {kDLBool, 8, "Bool", Load<uint8_t>},
    {kDLUInt, 16, "Uint16", Load<uint16_t>}, {kDLUInt, 32, "Uint32", Load<uint32_t>},
    {kDLInt, 64, "Int64", Load<int64_t>},    {kDLUInt, 64, "Uint64", Load<uint64_t>},
    {kDLFloat, 64, "Float64", Load<double>},
};

// One result of a step.
struct Value {
  Value(const relite_step* step, size_t index)
      : tensor(*relite_step_output(step, index)),
        id(relite_step_output_id(step, index)),
        name(relite_step_output_name(step, index)),
        shape(tensor.shape, tensor.shape + tensor.ndim),
        type(std::ranges::find_if(kTypes, [&](const Type& known) {
          return known.code == tensor.dtype.code && known.bits == tensor.dtype.bits;
        })) {
    Require(type != std::end(kTypes), "cannot record the element type of '", name, "'");
    if (shape.empty()) shape = {1};
    for (const int64_t extent : shape) count *= extent;
  }

  int64_t bytes() const { return count * type->bits / 8; }

  // Row-major, on the host.
  std::vector<std::byte> Fetch() const {
    std::vector<std::byte> data(bytes());
    const DLTensor copy = {data.data(), {kDLCPU, 0}, tensor.ndim, tensor.dtype, tensor.shape};
    ThrowIfFailed(relite_tensor_copy(&copy, &tensor));
    return data;
  }

  const DLTensor& tensor;
  int64_t id;
  std::string name;
  std::vector<int64_t> shape;
  const Type* type;
  int64_t count = 1;
};

std::string Summary(const Value& value) {
  constexpr int64_t kMostShown = 6;
  const std::vector<std::byte> data = value.Fetch();
  const auto at = [&](int64_t i) { return value.type->load(&data[i * value.type->bits / 8]); };
  std::string text = "[";
  for (int64_t i = 0; i < std::min(value.count, kMostShown); ++i)
    text += StrCat(i > 0 ? ", " : "", at(i));
  text += value.count > kMostShown ? ", ...]" : "]";
  if (value.count == 0) return text;

  const auto count = static_cast<double>(value.count);
  double least = at(0), most = least, sum = 0, squares = 0, spread = 0;
  for (int64_t i = 0; i < value.count; ++i) {
    const double element = at(i);
    least = std::min(least, element);
    most = std::max(most, element);
    sum += element;
    squares += element * element;
  }
  for (int64_t i = 0; i < value.count; ++i) spread += std::pow(at(i) - sum / count, 2);
  return StrCat(text, " min=", least, " max=", most, " mean=", sum / count,
                " l2=", std::sqrt(squares / count),
                " sd=", std::sqrt(spread / std::max(count - 1, 1.0)));
}

void DumpText(File& file, const relite_step* step, int64_t step_number, const Value& value) {
  std::string shape;
  for (const int64_t extent : value.shape) shape += StrCat(shape.empty() ? "" : ",", extent);
  std::string text =
      StrCat("var", value.id, " produced: name=", Printable(value.name), " layout={", shape, " ",
             value.type->name, "} owner_opr=", Printable(relite_step_name(step)), "{",
             Printable(relite_step_operator(step)), "} opr", step_number, "\n deps:\n");
  for (size_t i = 0; i < relite_step_input_count(step); ++i) {
    if (const int64_t id = relite_step_input_id(step, i); id >= 0)
      text += StrCat("  [i", i, "]var", id, ":\n");
  }
  file.Write(StrCat(text, " val: ", Summary(value), "\n"));
}

// Leaves out a value that the format cannot hold.
void DumpBinary(const std::string& folder, const Value& value) {
  const auto header = MakeDumpHeader(value.name.size(), value.tensor.dtype, value.shape);
  if (!header) return;
  WriteFile(StrCat(folder, "/", std::hex, std::setfill('0'), std::setw(6), value.id),
            {BytesOf(*header), value.name, BytesOf(value.Fetch())});
}

// Each of these makes its member in place, as JsonTree requires.
Json& ObjectIn(Json& parent, const std::string& key) {
  Json& member = parent[key];
  return member.is_null() ? member = Json::object() : member;
}

Json& ListIn(Json& parent, const std::string& key) {
  Json& member = parent[key];
  return member.is_null() ? member = Json::array() : member;
}

template <typename Range>
void Fill(Json& list, const Range& numbers) {
  for (const auto& number : numbers) list.push_back(number);
}

class Profile {
 public:
  Profile() {
    for (const char* key : {"operator", "var", "mem_chunk"}) ObjectIn(graph_, key);
    ListIn(graph_, "comp_seq");
    for (const char* key : {"device", "host", "opr_footprint", "opr_internal_pf"})
      ObjectIn(profiler_, key);
  }

  void Add(const relite_step* step, int64_t step_number, const std::vector<Value>& values) {
    const std::string id = std::to_string(step_number);
    graph_["comp_seq"].push_back(id);
    Json& op = ObjectIn(graph_["operator"], id);
    op["id"] = id;
    op["name"] = relite_step_name(step);
    op["type"] = relite_step_operator(step);

    Json& footprint = ObjectIn(profiler_["opr_footprint"], id);
    int64_t bytes = 0;
    const auto add_operand = [&](Json& ids, Json& shapes, const Json& var) {
      ids.push_back(var.at("id"));
      Fill(shapes.emplace_back(Json::array()), var.at("shape"));
      bytes += var.at("bytes").get<int64_t>();
    };
    Json &inputs = ListIn(op, "input"), &input_shapes = ListIn(footprint, "in_shapes");
    Json &outputs = ListIn(op, "output"), &output_shapes = ListIn(footprint, "out_shapes");
    // Only what an earlier step computed is known here, so weights are left out.
    const Json& vars = graph_["var"];
    for (size_t i = 0; i < relite_step_input_count(step); ++i) {
      const auto found = vars.find(std::to_string(relite_step_input_id(step, i)));
      if (found != vars.end()) add_operand(inputs, input_shapes, *found);
    }
    for (const Value& value : values) {
      const std::string var =
          value.id >= 0 ? std::to_string(value.id) : StrCat(id, ":", outputs.size());
      add_operand(outputs, output_shapes, AddVar(var, value));
    }
    footprint["computation"] = static_cast<int64_t>(relite_step_flops(step));
    footprint["memory"] = bytes;
    ObjectIn(footprint, "param")["algorithm"] = relite_step_algorithm(step);

    const double start = std::exchange(seconds_, seconds_ + relite_step_seconds(step));
    for (const char* clock : {"device", "host"}) {
      Json& times = ObjectIn(ObjectIn(profiler_[clock], id), "relite");
      times["start"] = start;
      times["kern"] = start;
      times["end"] = seconds_;
    }
  }

  void Write(const std::string& path) const {
    WriteFile(path, {tree_.root.dump(1, ' ', true, Json::error_handler_t::replace)});
  }

 private:
  const Json& AddVar(const std::string& id, const Value& value) {
    Json& var = ObjectIn(graph_["var"], id);
    var["id"] = id;
    var["name"] = value.name;
    var["bytes"] = value.bytes();
    Json& layout = ObjectIn(ObjectIn(var, "mem_plan"), "layout");
    layout["dtype"] = value.type->name;
    for (Json* shape : {&ListIn(var, "shape"), &ListIn(layout, "shape")}) {
      shape->clear();
      Fill(*shape, value.shape);
    }
    return var;
  }

  JsonTree tree_;
  Json& graph_ = ObjectIn(tree_.root, "graph_exec");
  Json& profiler_ = ObjectIn(tree_.root, "profiler");
  double seconds_ = 0;
};

struct Recorder {
  void Observe(const relite_step* step) {
    std::vector<Value> values;
    values.reserve(relite_step_output_count(step));
    for (size_t i = 0; i < relite_step_output_count(step); ++i) values.emplace_back(step, i);
    if (!recording.profile_path.empty()) profile.Add(step, steps, values);
    for (const Value& value : values) {
      if (value.id < 0) continue;  // A copy, or a subgraph's.
      if (recording.text_dump) DumpText(*recording.text_dump, step, steps, value);
      if (!recording.binary_dump_folder.empty()) DumpBinary(recording.binary_dump_folder, value);
    }
    ++steps;
  }

  const Recording& recording;
  Profile profile;
  int64_t steps = 0;
  std::exception_ptr failure;
};

relite_status Observe(void* user, const relite_step* step) {
  auto& recorder = *static_cast<Recorder*>(user);
  try {
    recorder.Observe(step);
    return RELITE_OK;
  } catch (...) {
    recorder.failure = std::current_exception();
    return RELITE_CALLBACK_FAILED;
  }
}

}  // namespace

void RunRecorded(relite_context* context, const Recording& recording) {
  if (recording.profile_path.empty() && !recording.text_dump &&
      recording.binary_dump_folder.empty())
    return ThrowIfFailed(relite_context_run(context));

  Recorder recorder = {recording};
  ThrowIfFailed(relite_context_set_observer(context, Observe, &recorder));
  const relite_status status = relite_context_run(context);
  ThrowIfFailed(relite_context_set_observer(context, nullptr, nullptr));
  if (recorder.failure) std::rethrow_exception(recorder.failure);
  ThrowIfFailed(status);
  if (!recording.profile_path.empty()) recorder.profile.Write(recording.profile_path);
}

}  // namespace relite::lite
