#include "c_api/lite/pack/info.h"

#include <climits>
#include <sstream>

#include "base/json_tree.h"
#include "c_api/lite/pack/fail.h"

namespace relite::pack {
namespace {

using Json = nlohmann::json;

// Writing `extra_info` out again recurses.
constexpr int kDeepestNesting = 200;
constexpr int kMostAxes = 7;

constexpr const char* kFlagOptions[] = {"weight_preprocess",
                                        "fuse_preprocess",
                                        "fake_next_exec",
                                        "var_sanity_check_first_run",
                                        "const_shape",
                                        "force_dynamic_alloc",
                                        "force_output_dynamic_alloc",
                                        "no_profiling_on_shape_change"};
constexpr const char* kLevelOptions[] = {"jit_level", "comp_node_seq_record_level",
                                         "graph_opt_level", "async_exec_level"};

// A JSON object, whose getters give nothing for an absent key and fail for a wrong type.
class Object {
 public:
  explicit Object(const Json& json) : json_(json) {}

  template <typename T>
  T Required(std::optional<T> (Object::*get)(const std::string&) const,
             const std::string& key) const {
    std::optional<T> value = (this->*get)(key);
    if (!value) Fail(Quoted(key) + " is missing");
    return *std::move(value);
  }

  std::optional<bool> Flag(const std::string& key) const {
    return Get<bool>(key, &Json::is_boolean, "true or false");
  }
  std::optional<std::string> Text(const std::string& key) const {
    return Get<std::string>(key, &Json::is_string, "a string");
  }
  std::optional<int> Integer(const std::string& key, int least) const {
    const std::string expected = "a whole number from " + std::to_string(least);
    const auto value = Get<double>(key, &Json::is_number, expected);
    if (!value) return std::nullopt;
    if (*value < least || *value > INT_MAX || *value != static_cast<int>(*value)) {
      FailOnValue(key, expected);
    }
    return static_cast<int>(*value);
  }
  // The position in `names`, as a T.
  template <typename T>
  std::optional<T> Choice(const std::string& key, const std::vector<std::string>& names) const {
    const std::optional<std::string> text = Text(key);
    if (!text) return std::nullopt;
    std::string expected = "one of";
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i] == *text) return static_cast<T>(i);
      expected += (i == 0 ? " " : ", ") + names[i];
    }
    FailOnValue(key, expected + ", not " + Quoted(*text));
  }
  std::optional<Object> Child(const std::string& key) const {
    const Json* child = Find(key, &Json::is_object, "an object");
    return child != nullptr ? std::optional(Object(*child)) : std::nullopt;
  }
  std::vector<Object> Children(const std::string& key) const {
    const Json* list = Find(key, &Json::is_array, "a list");
    return list != nullptr ? std::vector<Object>(list->begin(), list->end())
                           : std::vector<Object>();
  }

 private:
  using Test = bool (Json::*)() const noexcept;

  [[noreturn]] static void FailOnValue(const std::string& key, const std::string& expected) {
    Fail(Quoted(key) + " must be " + expected);
  }

  const Json* Find(const std::string& key, Test has_type, const std::string& expected) const {
    const auto found = json_.find(key);
    if (found == json_.end() || found->is_null()) return nullptr;
    if (!((*found).*has_type)()) FailOnValue(key, expected);
    return &*found;
  }

  template <typename T>
  std::optional<T> Get(const std::string& key, Test has_type, const std::string& expected) const {
    const Json* value = Find(key, has_type, expected);
    return value != nullptr ? std::optional(value->get<T>()) : std::nullopt;
  }

  const Json& json_;
};

std::vector<size_t> ReadShape(const Object& extents) {
  std::vector<size_t> shape;
  while (const auto extent = extents.Integer("dim" + std::to_string(shape.size()), 0)) {
    if (shape.size() == kMostAxes) Fail("a shape has more than 7 extents");
    shape.push_back(*extent);
  }
  return shape;
}

std::vector<IoInfo> ReadIo(const Object& io, const std::string& key) {
  std::vector<IoInfo> list;
  for (const Object& entry : io.Children(key)) {
    const std::optional<Object> shape = entry.Child("shape");
    list.push_back({.name = entry.Required(&Object::Text, "name"),
                    .is_host = entry.Flag("is_host"),
                    .shape_only = entry.Choice<bool>("io_type", {"value", "shape"}),
                    .dtype = entry.Choice<DataType>(
                        "dtype", {"float32", "float16", "int32", "int16", "int8", "uint8"}),
                    .shape = shape ? std::optional(ReadShape(*shape)) : std::nullopt});
  }
  return list;
}

void ReadDevice(const Object& device, Info& info) {
  info.device_type =
      device.Choice<DeviceType>("type", {"CPU", "CUDA", "ATLAS", "CAMBRICON", "NPU"});
  info.device_id = device.Integer("device_id", -1);
  info.threads = device.Integer("number_threads", 0);
  info.inplace = device.Flag("enable_inplace_model");
  info.use_tensorrt = device.Flag("use_tensorrt");
}

void ReadOptions(const Object& options, Info& info) {
  for (const char* name : kFlagOptions) {
    if (const auto value = options.Flag(name)) info.options[name] = *value;
  }
  for (const char* name : kLevelOptions) {
    if (const auto value = options.Integer(name, 0)) info.options[name] = *value;
  }
}

bool IsNewer(const std::string& version) {
  std::pair<int, int> found;
  char dot = 0;
  std::istringstream(version) >> found.first >> dot >> found.second;
  return found > std::pair(1, 13);
}

void RequireShallow(const Json& json, int depth = 0) {
  if (depth > kDeepestNesting) Fail("it is nested too deeply");
  if (!json.is_structured()) return;
  for (const Json& entry : json) RequireShallow(entry, depth + 1);
}

// Only a stream is parsed in place. A zero byte ends the text, as a cipher may have padded it.
void Parse(std::string_view text, JsonTree& tree) {
  std::istringstream stream((std::string(text)));
  std::optional<size_t> wrong_byte;
  try {
    stream >> tree.root;
    if ((stream >> std::ws).peek() > 0) wrong_byte = static_cast<size_t>(stream.tellg()) + 1;
  } catch (const Json::parse_error& error) {
    wrong_byte = error.byte;
  } catch (const Json::out_of_range&) {
    Fail("a number in it is too large");
  }
  RequireShallow(tree.root);
  if (wrong_byte) Fail("it stops being JSON at byte " + std::to_string(*wrong_byte));
}

}  // namespace

Info ParseInfo(std::string_view json, const std::string& model_name) {
  JsonTree tree;
  Parse(json, tree);
  const Object root(tree.root);
  Info info;
  if (!root.Required(&Object::Flag, "valid")) return info;
  const std::string name = root.Required(&Object::Text, "name");
  if (name != model_name) {
    Fail("it is for the model " + Quoted(name) + ", but the pack holds " + Quoted(model_name));
  }
  info.is_newer = IsNewer(root.Text("version").value_or(""));
  info.has_compression = root.Flag("has_compression");
  if (const auto device = root.Child("device")) ReadDevice(*device, info);
  if (const auto options = root.Child("options")) ReadOptions(*options, info);
  if (const auto io = root.Child("IO")) {
    info.inputs = ReadIo(*io, "inputs");
    info.outputs = ReadIo(*io, "outputs");
  }
  if (tree.root.contains("extra_info")) info.extra_info = tree.root.at("extra_info").dump();
  return info;
}

}  // namespace relite::pack
