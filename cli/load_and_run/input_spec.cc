#include "cli/load_and_run/input_spec.h"

#include <strings.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "cli/arrays/npy.h"
#include "cli/files.h"
#include "cli/text.h"

namespace relite::cli {
namespace {

using Json = nlohmann::json;
using Ports = std::vector<NetworkPort>;

// Numbers pass through double, which skips whole numbers from here on.
constexpr double kInexact = 0x1p53;

const NetworkPort& FindPort(const Ports& inputs, const std::string& name) {
  const auto port = std::ranges::find(inputs, name, &NetworkPort::name);
  if (port != inputs.end()) return *port;
  std::string names;
  for (const NetworkPort& input : inputs) names += (names.empty() ? "" : ", ") + Quoted(input.name);
  Fail("the model has no input {}; it has {}", Quoted(name), names.empty() ? "none" : names);
}

// An ONNX name can itself hold a colon.
std::pair<std::string, std::string> SplitItem(const std::string& item, const Ports& inputs) {
  const size_t first = item.find(':');
  if (first == item.npos) return {inputs.size() == 1 ? inputs.front().name : "data", item};
  size_t split = item.rfind(':');
  while (split > first && !std::ranges::count(inputs, item.substr(0, split), &NetworkPort::name)) {
    split = item.rfind(':', split - 1);
  }
  return {item.substr(0, split), item.substr(split + 1)};
}

Json ParseJson(const std::string& text) {
  // The library would keep the last of two equal keys.
  std::vector<std::set<std::string>> keys;
  const auto check = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth > 2 * LAYOUT_MAX_DIM) Fail("it is nested too deeply");
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(parsed).second) {
      Fail("{} occurs twice", Quoted(parsed.get<std::string>()));
    }
    return true;
  };
  return Json::parse(text, check);
}

std::string Shown(const Json& value) {
  return value.is_structured() ? Format("an {}", value.type_name()) : Escaped(value.dump());
}

bool IsNumberOf(const Json& number, DLDataType dtype) {
  if (!number.is_number()) return false;
  const double value = number;
  return Fits(value, dtype) && (IsFloat(dtype) || std::abs(value) < kInexact);
}

Tensor TensorOfNumbers(const Json& numbers, DLDataType dtype, const Shape& shape) {
  double count = 1;
  for (const int64_t extent : shape) count *= extent;
  if (count != numbers.size()) {
    Fail("the shape {} takes {} numbers, not {}", ShapeText(shape), count, numbers.size());
  }
  std::vector<double> values;
  values.reserve(numbers.size());
  for (const Json& number : numbers) {
    if (!IsNumberOf(number, dtype)) {
      Fail("element {} is {}, which does not fit {}", values.size(), Shown(number),
           DTypeName(dtype));
    }
    values.push_back(number);
  }
  Tensor tensor(dtype, shape);
  tensor.Assign(values);
  return tensor;
}

Shape ShapeOfList(const Json& extents) {
  Shape shape;
  for (const Json& extent : extents) {
    if (!IsNumberOf(extent, {kDLUInt, 32, 1})) {
      Fail("{} cannot be an extent of a shape", Shown(extent));
    }
    shape.push_back(extent.get<int64_t>());
  }
  return shape;
}

const Json& Member(const Json& entry, const char* key, Json::value_t type) {
  if (!entry.contains(key) || entry.at(key).type() != type) {
    Fail("it needs \"{}\", as a JSON {}", key, Json(type).type_name());
  }
  return entry.at(key);
}

Tensor DecodeJsonEntry(const Json& entry, const NetworkPort& port) try {
  std::string type = Member(entry, "type", Json::value_t::string);
  if (type == "float" || type == "int") type += "32";
  if (type != DTypeName(port.dtype())) {
    Fail("it takes {}, not {}", DTypeName(port.dtype()), Quoted(type));
  }
  const Shape shape = ShapeOfList(Member(entry, "shape", Json::value_t::array));
  return TensorOfNumbers(Member(entry, "raw", Json::value_t::array), port.dtype(), shape);
} catch (const std::runtime_error& error) {
  Fail("input {}: {}", Quoted(port.name), error.what());
}

// Binary PGM or PPM: a signature and three numbers, one whitespace character, and the pixels.
Tensor DecodeNetpbm(const std::string& bytes) {
  if (!bytes.starts_with("P5") && !bytes.starts_with("P6")) {
    Fail("this is not a binary PGM (P5) or PPM (P6) image");
  }
  std::istringstream stream(bytes);
  stream.ignore(2);
  int32_t width = 0, height = 0, maximum = 0;
  for (int32_t* field : {&width, &height, &maximum}) {
    while ((stream >> std::ws).peek() == '#') stream.ignore(std::ssize(bytes), '\n');
    if (!(stream >> *field) || *field < 1) Fail("the image's header is damaged");
  }
  if (maximum > UINT8_MAX) Fail("the image has 16 bits to a sample, but only 8 are supported");
  if (!std::isspace(stream.get())) Fail("the image's header is damaged");
  const int64_t channels = bytes[1] == '5' ? 1 : 3;
  const std::string_view pixels = std::string_view(bytes).substr(stream.tellg());
  const uint64_t size = static_cast<uint64_t>(width) * height * channels;
  if (pixels.size() != size) {
    Fail("an image of {}x{} takes {} bytes, not {}", width, height, size, pixels.size());
  }
  Tensor tensor({kDLUInt, 8, 1}, {1, height, width, channels});
  std::ranges::copy(pixels, tensor.data());
  return tensor;
}

void Flatten(const Json& list, std::span<const int64_t> shape, Json& numbers) {
  if (shape.empty()) return numbers.push_back(list);
  if (!list.is_array() || std::ssize(list) != shape.front()) Fail("the rows differ in length");
  for (const Json& item : list) Flatten(item, shape.subspan(1), numbers);
}

// "{1,3}" is a shape, and anything else the contents of a nested list.
Tensor DecodeText(const std::string& text, DLDataType dtype) {
  const bool is_shape = text.starts_with('{') && text.ends_with('}');
  const std::string list = "[" + (is_shape ? text.substr(1, text.size() - 2) : text) + "]";
  if (!Json::accept(list) || ParseJson(list).empty()) {
    Fail(
        "expected a .npy, .json, .ppm or .pgm file, a shape as in {{1,3,224,224}}, or numbers as "
        "in [1,2],[3,0.5]");
  }
  const Json parsed = ParseJson(list);
  if (is_shape) {
    Tensor tensor(dtype, ShapeOfList(parsed));
    std::fill_n(tensor.data(), tensor.bytes().size(), 1);
    return tensor;
  }
  Shape shape;
  for (const Json* row = &parsed; row->is_array(); row = &row->front()) {
    shape.push_back(std::ssize(*row));
    if (row->empty()) break;
  }
  Json numbers = Json::array();
  Flatten(parsed, shape, numbers);
  return TensorOfNumbers(numbers, dtype, shape);
}

bool HasSuffix(const std::string& path, std::string_view suffix) {
  return path.size() >= suffix.size() &&
         strcasecmp(&path[path.size() - suffix.size()], std::string(suffix).c_str()) == 0;
}

Tensor DecodeValue(const std::string& value, const NetworkPort& port) {
  if (HasSuffix(value, ".npy")) return DecodeNpy(ReadFile(value));
  if (HasSuffix(value, ".ppm") || HasSuffix(value, ".pgm")) return DecodeNetpbm(ReadFile(value));
  return DecodeText(value, port.dtype());
}

void AddItem(const std::string& item, const Ports& inputs, std::map<std::string, Tensor>& values) {
  const auto add = [&](const std::string& name, Tensor tensor) {
    if (!values.emplace(name, std::move(tensor)).second) Fail("{} is given twice", Quoted(name));
  };
  const auto [name, value] = SplitItem(item, inputs);
  if (!HasSuffix(value, ".json")) return add(name, DecodeValue(value, FindPort(inputs, name)));
  const Json entries = ParseJson(ReadFile(value));
  if (!entries.is_object() || entries.empty()) Fail("expected an object with a key for each input");
  for (const auto& [key, entry] : entries.items()) {
    add(key, DecodeJsonEntry(entry, FindPort(inputs, key)));
  }
}

}  // namespace

std::map<std::string, Tensor> ParseInputSpec(const std::string& spec, const Ports& inputs) {
  std::map<std::string, Tensor> values;
  std::istringstream items(spec);
  for (std::string item; std::getline(items, item, ';');) {
    item = std::string(Trimmed(item));
    try {
      if (!item.empty()) AddItem(item, inputs, values);
    } catch (const Json::exception& error) {
      // The message starts with the library's own code, in brackets.
      Fail("--input {}: {}", Quoted(item), Escaped(std::strchr(error.what(), ']') + 2));
    } catch (const std::runtime_error& error) {
      Fail("--input {}: {}", Quoted(item), error.what());
    }
  }
  return values;
}

}  // namespace relite::cli
