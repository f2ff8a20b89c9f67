#include "lite/formats/onnx/scope.h"

#include "lite/formats/onnx/source.h"
#include "lite/formats/onnx/survey.h"
#include "lite/formats/onnx/tensors.h"
#include "lite/formats/onnx/versions.h"

namespace relite::onnx {
namespace {

constexpr int64_t kNoOpset = 0;
// Of a call's name, which every node of its expansion repeats.
constexpr size_t kLongestPrefix = 256;

Attributes CustomAttributes(const NodeMessage& node) {
  Attributes attributes;
  for (const AttributeMessage& attribute : node.attributes) {
    Attribute& converted = attributes[std::string(attribute.name)];
    if (const auto* ints = std::get_if<std::vector<int64_t>>(&attribute.value)) {
      converted = *ints;
    } else if (const auto* floats = std::get_if<std::vector<float>>(&attribute.value)) {
      converted = std::vector<double>(floats->begin(), floats->end());
    } else if (const auto* text = std::get_if<std::string_view>(&attribute.value)) {
      converted = std::string(*text);
    } else {
      Unsupported("attribute ", Quoted(attribute.name), ", which is neither numbers nor a string");
    }
  }
  return attributes;
}

std::set<std::string_view> InitializerNames(const GraphMessage& message) {
  std::set<std::string_view> names;
  for (const TensorMessage& tensor : message.initializers) names.insert(tensor.name);
  return names;
}

// Empty if the importers implement this version.
std::string VersionProblem(const NodeMessage& node, int64_t opset) {
  if (!node.domain.empty() || opset == kNoOpset) return {};
  if (opset > kNewestOpset) return StrCat("an opset after ", kNewestOpset);
  const int64_t oldest = OldestOpset(node.type);
  if (opset >= oldest) return {};
  return StrCat("its definition before opset ", oldest);
}

}  // namespace

Scope Scope::Inlined() {
  Scope inner(import_, graph_);
  inner.opsets_ = opsets_;
  inner.caller_ = caller_;
  inner.outer_ = this;
  inner.names_values_ = false;
  return inner;
}

Scope Scope::Within(Subgraph& subgraph) {
  Scope inner(import_, subgraph.graph());
  inner.opsets_ = opsets_;
  inner.caller_ = caller_;
  inner.outer_ = this;
  inner.subgraph_ = &subgraph;
  return inner;
}

void Scope::ImportModel() {
  const GraphMessage& message = import_.model.graph;
  Require(!message.outputs.empty(), "it has no outputs");
  NoteUses(message);
  for (const TensorMessage& tensor : message.initializers) AddInitializer(tensor);
  const std::set<std::string_view> initialized = InitializerNames(message);
  for (const PortMessage& port : message.inputs) {
    if (!initialized.contains(port.name)) AddInput(port);
  }
  for (const NodeMessage& node : message.nodes) AddNode(node);
  for (const PortMessage& port : message.outputs) AddOutput(port);
}

Outputs Scope::ImportBody(const GraphMessage& body, const std::vector<ValueId>& arguments) {
  Spend(std::ssize(body.initializers) + std::ssize(body.inputs) + std::ssize(body.outputs));
  NoteUses(body);
  std::vector<std::string_view> parameters;
  // Older files list their initializers as inputs too.
  std::set<std::string_view> constants = InitializerNames(body);
  for (const PortMessage& port : body.inputs) {
    if (body.inputs.size() == arguments.size()) constants.erase(port.name);
    if (!constants.contains(port.name)) parameters.push_back(port.name);
  }
  Require(parameters.size() == arguments.size(), "a subgraph has ", parameters.size(),
          " inputs, but gets ", arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!parameters[i].empty()) Declare(parameters[i]) = arguments[i];
  }
  for (const TensorMessage& tensor : body.initializers) {
    if (constants.contains(tensor.name)) AddInitializer(tensor);
  }
  for (const NodeMessage& node : body.nodes) AddNode(node);
  Outputs outputs;
  for (const PortMessage& port : body.outputs) {
    outputs.push_back(Lookup(port.name));
    Require(outputs.back() != kNoValue, "the output ", Quoted(port.name), " has no value");
  }
  return outputs;
}

ValueId& Scope::Declare(std::string_view name) {
  const auto [slot, is_new] = values_.emplace(name, kRefused);
  if (!is_new) Fail(ErrorCode::kInvalidArgument, Quoted(name), " is defined twice");
  return slot->second;
}

ValueId Scope::Lookup(std::string_view name) {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  if (outer_ == nullptr) {
    Fail(ErrorCode::kInvalidArgument, Quoted(name), " is read before anything defines it");
  }
  const ValueId value = outer_->Lookup(name);
  if (subgraph_ == nullptr || value == kNoValue || value == kRefused) return value;
  return subgraph_->Capture(value);
}

ValueId Scope::WithName(ValueId value, std::string_view name) {
  return names_values_ && value != kRefused ? Named(graph_, value, name) : value;
}

void Scope::NoteUses(const GraphMessage& message) {
  for (const NodeMessage& node : message.nodes) {
    used_.insert(node.inputs.begin(), node.inputs.end());
    for (const GraphMessage* subgraph : SubgraphsOf(node)) NoteUses(*subgraph);
  }
  for (const PortMessage& port : message.outputs) used_.insert(port.name);
  used_.erase("");
}

void Scope::Spend(int64_t weight) {
  import_.weight_left -= weight;
  if (import_.weight_left < 0) {
    Fail(ErrorCode::kInvalidModel, "its subgraphs and functions take too long to expand");
  }
}

void Scope::Attempt(const void* message, UnsupportedOp op, std::string_view name,
                    const std::function<void()>& body) {
  if (std::optional<std::string> reason = Census::ReasonToRefuse(op.name, name, body)) {
    op.reason = std::move(*reason);
    import_.refusals.push_back({message, std::move(op)});
  }
}

void Scope::AddInitializer(const TensorMessage& tensor) {
  ValueId& slot = Declare(tensor.name);
  if (!used_.contains(tensor.name)) return;
  Attempt(&tensor, {"initializer"}, tensor.name,
          [&] { slot = WithName(graph_.AddConstant(ValueOf(tensor)), tensor.name); });
}

void Scope::AddInput(const PortMessage& port) {
  ValueId& slot = Declare(port.name);
  Attempt(&port, {"input"}, port.name, [&] {
    const TensorType type = TypeOf(port);
    slot = graph_.AddInput(std::string(port.name), type, type);
  });
}

void Scope::AddOutput(const PortMessage& port) {
  ValueId value = Lookup(port.name);
  TensorType declared = value == kRefused ? TensorType::Unranked(DType::kF32) : graph_.type(value);
  if (port.has_type && (!port.is_tensor || port.element_type != 0)) {
    Attempt(&port, {"output"}, port.name, [&] {
      const TensorType stated = TypeOf(port);
      Require(value == kRefused || stated.dtype == declared.dtype, "it is declared as ",
              stated.dtype, " but computed as ", declared.dtype);
      declared = stated;
    });
  }
  if (value == kRefused) value = AddPlaceholder(graph_, declared);
  graph_.AddOutput(std::string(port.name), value, declared);
}

std::shared_ptr<const CustomKernel> Scope::CustomKernelOf(const NodeMessage& node) const {
  const auto& kernels = import_.options.custom_ops;
  const auto found = kernels.find({std::string(node.domain), std::string(node.type)});
  return found == kernels.end() ? nullptr : found->second;
}

int64_t Scope::OpsetOf(const NodeMessage& node, const Opsets& opsets) const {
  for (const Opsets* imports : {&opsets, &import_.model.opsets}) {
    if (const auto found = imports->find(node.domain); found != imports->end())
      return found->second;
  }
  // Tools that insert their own operators often forget to import the domain.
  return node.domain.empty() ? kNoOpset : 1;
}

UnsupportedOp Scope::Identify(const NodeMessage& node, const Opsets& opsets) const {
  return {.name = QualifiedType(node),
          .domain = std::string(node.domain.empty() ? kDefaultDomain : node.domain),
          .version = OpsetOf(node, opsets)};
}

// Refuses the node, and returns false, if nothing implements its operator.
bool Scope::CheckByName(const NodeMessage& node, const Opsets& opsets) {
  if (CustomKernelOf(node) || FunctionOf(import_.model, node) != nullptr) return true;
  UnsupportedOp op = Identify(node, opsets);
  if (Importers::Find(op.name) != nullptr) {
    op.reason = VersionProblem(node, op.version);
    if (op.reason.empty()) return true;
  }
  import_.refusals.push_back({&node, std::move(op)});
  return false;
}

// For a node that cannot be imported, so that its subgraphs or function are still reported.
void Scope::CheckInsideByName(const NodeMessage& node, const Opsets& opsets) {
  const auto check = [&](const GraphMessage& body, const Opsets& imports) {
    for (const NodeMessage& inner : body.nodes) {
      Spend(1);
      CheckByName(inner, imports);
      CheckInsideByName(inner, imports);
    }
  };
  for (const GraphMessage* subgraph : SubgraphsOf(node)) check(*subgraph, opsets);
  const FunctionMessage* function = FunctionOf(import_.model, node);
  if (function != nullptr && !CustomKernelOf(node)) check(function->body, function->opsets);
}

void Scope::AddNode(const NodeMessage& node) {
  std::vector<ValueId> inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string_view name : node.inputs)
    inputs.push_back(name.empty() ? kNoValue : Lookup(name));
  const NodeMessage resolved = WithReferencesResolved(node);
  Spend(WeightOf(resolved));

  std::optional<Outputs> outputs;
  if (CheckByName(node, *opsets_) && std::ranges::count(inputs, kRefused) == 0) {
    const std::string_view own =
        node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
    const std::string name = caller_ == nullptr
                                 ? std::string(own)
                                 : StrCat(caller_->name, "/", own.substr(0, kLongestPrefix));
    Attempt(&node, Identify(node, *opsets_), own, [&] {
      Outputs computed = Translate(resolved, name, std::move(inputs));
      computed.resize(node.outputs.size(), kNoValue);
      for (size_t i = 0; i < computed.size(); ++i) {
        if (computed[i] == kNoValue && used_.contains(node.outputs[i]))
          Unsupported("a use of output ", i);
      }
      outputs = std::move(computed);
    });
  }
  if (!outputs) CheckInsideByName(node, *opsets_);
  Define(node, outputs.value_or(Outputs(node.outputs.size(), kRefused)));
}

// An attribute that refers to one which the call neither sets nor has a default for is left out.
NodeMessage Scope::WithReferencesResolved(const NodeMessage& node) const {
  NodeMessage resolved = node;
  resolved.attributes.clear();
  for (const AttributeMessage& attribute : node.attributes) {
    if (attribute.reference.empty()) {
      resolved.attributes.push_back(attribute);
      continue;
    }
    if (caller_ == nullptr) {
      Fail(ErrorCode::kInvalidArgument, "attribute ", Quoted(attribute.name),
           " refers to a function's attribute outside a function");
    }
    const auto found = caller_->attributes.find(attribute.reference);
    if (found != caller_->attributes.end())
      resolved.attributes.push_back({attribute.name, *found->second});
  }
  return resolved;
}

Outputs Scope::Translate(const NodeMessage& node, const std::string& name,
                         std::vector<ValueId> inputs) {
  if (const std::shared_ptr<const CustomKernel> kernel = CustomKernelOf(node)) {
    const Custom custom = {kernel, CustomAttributes(node), node.outputs.size()};
    return graph_.AddNode(custom, std::move(inputs), name);
  }
  if (const FunctionMessage* function = FunctionOf(import_.model, node))
    return Call(*function, node, name, std::move(inputs));
  const int64_t opset = OpsetOf(node, *opsets_);
  Require(opset != kNoOpset, "the model does not import the operator's set");
  Source source(*this, name, node, opset, std::move(inputs));
  Outputs outputs = Importers::Find(QualifiedType(node))(source);
  source.RefuseUnread();
  return outputs;
}

Outputs Scope::Call(const FunctionMessage& function, const NodeMessage& node,
                    const std::string& name, std::vector<ValueId> inputs) {
  const GraphMessage& body = function.body;
  Require(inputs.size() <= body.inputs.size() && node.outputs.size() <= body.outputs.size(),
          "the function has only ", body.inputs.size(), " inputs and ", body.outputs.size(),
          " outputs");
  inputs.resize(body.inputs.size(), kNoValue);

  Spend(std::ssize(function.defaults));
  Caller caller = {name.substr(0, kLongestPrefix)};
  for (const auto* attributes : {&function.defaults, &node.attributes}) {
    for (const AttributeMessage& attribute : *attributes) {
      if (std::holds_alternative<GraphAttribute>(attribute.value))
        Unsupported("a graph as a function's attribute");
      caller.attributes[attribute.name] = &attribute.value;
    }
  }
  Scope inner(import_, graph_);
  inner.opsets_ = &function.opsets;
  inner.caller_ = &caller;
  inner.names_values_ = false;
  return inner.ImportBody(body, inputs);
}

void Scope::Define(const NodeMessage& node, const Outputs& outputs) {
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const std::string_view name = node.outputs[i];
    if (name.empty()) continue;
    ValueId& slot = Declare(name);
    if (outputs[i] != kNoValue) slot = WithName(outputs[i], name);
  }
}

}  // namespace relite::onnx
