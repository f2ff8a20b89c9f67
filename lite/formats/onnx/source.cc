#include "lite/formats/onnx/source.h"

#include "lite/formats/onnx/scope.h"
#include "lite/formats/onnx/tensors.h"

namespace relite::onnx {

Source::Source(Scope& scope, std::string_view name, const NodeMessage& node, int64_t opset,
               std::vector<ValueId> inputs)
    : NodeBuilder(scope.graph(), name),
      scope_(scope),
      node_(node),
      opset_(opset),
      inputs_(std::move(inputs)),
      inputs_read_(inputs_.size()),
      attributes_read_(node.attributes.size()) {}

ValueId Source::Input(size_t index) {
  const ValueId input = OptionalInput(index);
  Require(input != kNoValue, "input ", index, " is missing");
  return input;
}

ValueId Source::OptionalInput(size_t index) {
  if (index >= inputs_.size()) return kNoValue;
  inputs_read_[index] = true;
  return inputs_[index];
}

std::vector<ValueId> Source::Inputs() {
  for (size_t i = 0; i < std::max<size_t>(inputs_.size(), 1); ++i) Input(i);
  return inputs_;
}

const AttributeValue* Source::Find(std::string_view name) {
  const auto found = std::ranges::find(node_.attributes, name, &AttributeMessage::name);
  if (found == node_.attributes.end()) return nullptr;
  attributes_read_[found - node_.attributes.begin()] = true;
  return &found->value;
}

template <typename T>
std::optional<T> Source::Get(std::string_view name) {
  const AttributeValue* value = Find(name);
  if (value == nullptr) return std::nullopt;
  Require(std::holds_alternative<T>(*value), "attribute ", name, " has the wrong type");
  return std::get<T>(*value);
}

template <typename T>
std::optional<T> Source::GetOne(std::string_view name) {
  const std::optional<std::vector<T>> list = Get<std::vector<T>>(name);
  if (!list) return std::nullopt;
  Require(list->size() == 1, "attribute ", name, " must be one number");
  return list->front();
}

std::optional<int64_t> Source::Int(std::string_view name) { return GetOne<int64_t>(name); }
std::optional<float> Source::Float(std::string_view name) { return GetOne<float>(name); }

std::optional<std::vector<int64_t>> Source::Ints(std::string_view name) {
  return Get<std::vector<int64_t>>(name);
}

std::optional<std::vector<float>> Source::Floats(std::string_view name) {
  return Get<std::vector<float>>(name);
}

std::optional<std::string_view> Source::String(std::string_view name) {
  return Get<std::string_view>(name);
}

std::optional<std::vector<std::string_view>> Source::Strings(std::string_view name) {
  return Get<std::vector<std::string_view>>(name);
}

Tensor Source::TensorAttribute(std::string_view name) {
  const std::optional<TensorMessage> tensor = Get<TensorMessage>(name);
  return tensor ? ValueOf(*tensor) : Tensor();
}

int64_t Source::RequiredInt(std::string_view name) {
  const std::optional<int64_t> value = Int(name);
  Require(value.has_value(), "attribute ", name, " is missing");
  return *value;
}

const GraphMessage& Source::RequiredGraph(std::string_view name) {
  const GraphMessage* graph = Get<GraphAttribute>(name).value_or(nullptr).get();
  Require(graph != nullptr, "attribute ", name, " is missing");
  return *graph;
}

bool Source::Flag(std::string_view name, bool fallback) {
  const int64_t value = Int(name).value_or(fallback);
  if (value != 0 && value != 1) Unsupported(name, " = ", value);
  return value == 1;
}

Dims Source::PerAxis(std::string_view name) {
  const std::optional<std::vector<int64_t>> values = Ints(name);
  return values ? Dims(*values) : Dims();
}

void Source::RefuseUnread() const {
  for (size_t i = 0; i < attributes_read_.size(); ++i) {
    if (!attributes_read_[i]) Unsupported("attribute ", Quoted(node_.attributes[i].name));
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!inputs_read_[i] && inputs_[i] != kNoValue) Unsupported("input ", i);
  }
}

}  // namespace relite::onnx
