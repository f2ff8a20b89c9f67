#include "lite/formats/onnx/reader.h"

#include <set>

#include "lite/formats/census.h"
#include "lite/formats/onnx/source.h"
#include "lite/formats/onnx/tensors.h"

namespace relite::onnx {
namespace {

// Older sets broadcast by other rules, and a newer one may change what an operator means.
constexpr int64_t kOldestOpset = 7;
constexpr int64_t kNewestOpset = 27;
constexpr int64_t kNoOpset = 0;

std::string QualifiedType(const NodeMessage& node) {
  return node.domain.empty() ? std::string(node.type) : StrCat(node.domain, "::", node.type);
}

Attributes CustomAttributes(const NodeMessage& node) {
  Attributes attributes;
  for (const auto& [name, value] : node.attributes) {
    Attribute& converted = attributes[std::string(name)];
    if (const auto* ints = std::get_if<std::vector<int64_t>>(&value)) {
      converted = *ints;
    } else if (const auto* floats = std::get_if<std::vector<float>>(&value)) {
      converted = std::vector<double>(floats->begin(), floats->end());
    } else if (const auto* text = std::get_if<std::string_view>(&value)) {
      converted = std::string(*text);
    } else {
      Unsupported("attribute ", Quoted(name), ", which is neither numbers nor a string");
    }
  }
  return attributes;
}

class GraphImporter {
 public:
  GraphImporter(const ReadOptions& options, int64_t opset, Graph& graph, Census& census)
      : options_(options), opset_(opset), graph_(graph), census_(census) {}

  void Import(const GraphMessage& message) {
    if (message.has_sparse_initializers)
      Unsupported("the ONNX model has sparse initializers, which Relite does not read");
    Require(!message.outputs.empty(), "it has no outputs");
    for (const NodeMessage& node : message.nodes)
      used_.insert(node.inputs.begin(), node.inputs.end());
    for (const PortMessage& port : message.outputs) used_.insert(port.name);
    used_.erase("");

    std::set<std::string_view> initialized;
    for (const TensorMessage& tensor : message.initializers) {
      initialized.insert(tensor.name);
      AddInitializer(tensor);
    }
    for (const PortMessage& port : message.inputs) {
      if (!initialized.contains(port.name)) AddInput(port);
    }
    for (const NodeMessage& node : message.nodes) AddNode(node);
    for (const PortMessage& port : message.outputs) AddOutput(port);
  }

 private:
  // The slot of a new name, which stays kNoValue if what defines it is unsupported.
  ValueId& Declare(std::string_view name) {
    const auto [slot, is_new] = values_.emplace(name, kNoValue);
    if (!is_new) Fail(ErrorCode::kInvalidArgument, Quoted(name), " is defined twice");
    return slot->second;
  }

  ValueId Lookup(std::string_view name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) {
      Fail(ErrorCode::kInvalidArgument, Quoted(name), " is read before anything defines it");
    }
    return found->second;
  }

  void AddInitializer(const TensorMessage& tensor) {
    ValueId& slot = Declare(tensor.name);
    if (!used_.contains(tensor.name)) return;
    census_.Attempt("initializer", tensor.name, [&] {
      slot = Named(graph_, graph_.AddConstant(ValueOf(tensor)), tensor.name);
    });
  }

  void AddInput(const PortMessage& port) {
    ValueId& slot = Declare(port.name);
    census_.Attempt("input", port.name, [&] {
      const TensorType type = TypeOf(port);
      slot = graph_.AddInput(std::string(port.name), type, type);
    });
  }

  void AddOutput(const PortMessage& port) {
    ValueId value = Lookup(port.name);
    TensorType declared =
        value == kNoValue ? TensorType::Unranked(DType::kF32) : graph_.type(value);
    if (port.has_type && (!port.is_tensor || port.element_type != 0)) {
      census_.Attempt("output", port.name, [&] {
        const TensorType stated = TypeOf(port);
        Require(value == kNoValue || stated.dtype == declared.dtype, "it is declared as ",
                stated.dtype, " but computed as ", declared.dtype);
        declared = stated;
      });
    }
    if (value == kNoValue) value = AddPlaceholder(graph_, declared);
    graph_.AddOutput(std::string(port.name), value, declared);
  }

  std::shared_ptr<const CustomKernel> CustomKernelOf(const NodeMessage& node) const {
    const auto found = options_.custom_ops.find({std::string(node.domain), std::string(node.type)});
    return found == options_.custom_ops.end() ? nullptr : found->second;
  }

  // Counts the node and those of its subgraphs, and refuses the ones that nothing implements.
  bool CheckByName(const NodeMessage& node) {
    for (const GraphMessage& subgraph : node.subgraphs) {
      for (const NodeMessage& inner : subgraph.nodes) CheckByName(inner);
    }
    const std::string type = QualifiedType(node);
    census_.Count(type);
    if (CustomKernelOf(node) || Importers::Find(type) != nullptr) return true;
    census_.Refuse(type);
    return false;
  }

  void AddNode(const NodeMessage& node) {
    bool importable = CheckByName(node);
    std::vector<ValueId> inputs;
    for (const std::string_view name : node.inputs) {
      inputs.push_back(name.empty() ? kNoValue : Lookup(name));
      if (!name.empty() && inputs.back() == kNoValue) importable = false;
    }
    for (const std::string_view name : node.outputs) {
      if (!name.empty()) Declare(name);
    }
    if (!importable) return;
    const std::string_view name =
        node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
    census_.Attempt(QualifiedType(node), name,
                    [&] { Define(node, Translate(node, name, std::move(inputs))); });
  }

  Outputs Translate(const NodeMessage& node, std::string_view name, std::vector<ValueId> inputs) {
    if (const std::shared_ptr<const CustomKernel> kernel = CustomKernelOf(node)) {
      const Custom custom = {kernel, CustomAttributes(node), node.outputs.size()};
      return graph_.AddNode(custom, std::move(inputs), std::string(name));
    }
    Require(opset_ != kNoOpset, "the model does not import the default operator set");
    Source source(graph_, name, node, opset_, std::move(inputs));
    Outputs outputs = Importers::Find(QualifiedType(node))(source);
    source.RefuseUnread();
    return outputs;
  }

  void Define(const NodeMessage& node, const Outputs& outputs) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const std::string_view name = node.outputs[i];
      if (i < outputs.size() && outputs[i] != kNoValue) {
        if (!name.empty()) values_[name] = Named(graph_, outputs[i], name);
      } else if (used_.contains(name)) {
        Unsupported("a use of output ", i);
      }
    }
  }

  const ReadOptions& options_;
  const int64_t opset_;
  Graph& graph_;
  Census& census_;
  // Ordered, because a file could choose names that collide in a hash table.
  std::map<std::string_view, ValueId> values_;
  std::set<std::string_view> used_;
};

}  // namespace

ModelFile Read(Bytes bytes, const ReadOptions& options) {
  const ModelMessage model = ParseModel(bytes);
  ModelFile file = {"ONNX", std::string(model.producer_name)};
  if (!model.producer_version.empty()) file.producer += StrCat(" ", model.producer_version);

  int64_t opset = kNoOpset;
  if (const auto found = model.opsets.find(""); found != model.opsets.end()) {
    opset = found->second;
    if (opset < kOldestOpset || opset > kNewestOpset) {
      Unsupported("the ONNX model uses opset ", opset, ", but Relite reads ", kOldestOpset, " to ",
                  kNewestOpset, "; export it again, or convert it with onnx.version_converter");
    }
    file.format += StrCat(", opset ", opset);
  }
  Census census;
  GraphImporter(options, opset, file.graph, census).Import(model.graph);
  census.WriteTo(file);
  return file;
}

}  // namespace relite::onnx
