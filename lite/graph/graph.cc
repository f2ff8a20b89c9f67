#include "lite/graph/graph.h"

#include "dnn/core/memory_limit.h"
#include "dnn/naive/evaluate.h"
#include "lite/graph/limits.h"

namespace relite {

void RequireRoomForNodes(int64_t count) {
  // A node is mostly small blocks, which the memory limit does not count, and planning copies it.
  constexpr int64_t kBytesPerNode = 2048;
  if (count > kMostNodes)
    Fail(ErrorCode::kUnsupported, "the model has more than the limit of ", kMostNodes, " nodes");
  RequireMemory(count * kBytesPerNode);
}

std::string Node::Label() const {
  return name.empty() ? std::string(op.name()) : StrCat(op.name(), " ", Quoted(name));
}

std::vector<Operand> Graph::OperandsOf(const std::vector<ValueId>& ids) const {
  std::vector<Operand> operands;
  operands.reserve(ids.size());
  for (const ValueId id : ids) {
    if (id == kNoValue) {
      operands.push_back(Operand::Absent());
    } else {
      operands.push_back(constant(id) ? Operand::Of(constant(id)) : Operand::Of(type(id)));
    }
  }
  return operands;
}

ValueId Graph::AddInput(const std::string& name, const TensorType& accepted,
                        const TensorType& declared) {
  const auto id = static_cast<ValueId>(values.size());
  values.push_back({name, accepted});
  inputs.push_back({name, id, declared});
  return id;
}

ValueId Graph::AddConstant(const Tensor& tensor) {
  values.push_back({{}, tensor.type(), tensor});
  return static_cast<ValueId>(values.size() - 1);
}

std::vector<ValueId> Graph::AddNode(const Op& op, std::vector<ValueId> node_inputs,
                                    std::string name) {
  const std::vector<Operand> operands = OperandsOf(node_inputs);
  const std::vector<TensorType> types = op.Infer(operands);
  const auto is_small = [](const TensorType& type) {
    return type.is_known() && type.count() <= kSmallCount;
  };

  std::vector<ValueId> ids;
  if (std::ranges::all_of(types, is_small) && CanEvaluate(op, operands)) {
    // Enough for sizes. Folding has an allowance for a small result of large constants.
    int64_t allowance = kSmallCount * (kSmallCount + std::ssize(types) + std::ssize(operands));
    if (const auto results = naive::EvaluateWithin(allowance, op, operands, types)) {
      for (const Tensor& result : *results) ids.push_back(AddConstant(result));
      return ids;
    }
  }
  RequireRoomForNodes(std::ssize(nodes) + 1);
  for (const TensorType& type : types) {
    ids.push_back(static_cast<ValueId>(values.size()));
    values.push_back({{}, type});
  }
  nodes.push_back({op, std::move(node_inputs), ids, std::move(name)});
  return ids;
}

void Graph::AddOutput(const std::string& name, ValueId value, const TensorType& declared) {
  outputs.push_back({name, value, declared});
}

std::vector<ValueId> ValuesOf(const std::vector<Port>& ports) {
  std::vector<ValueId> ids;
  ids.reserve(ports.size());
  for (const Port& port : ports) ids.push_back(port.value);
  return ids;
}

std::vector<bool> NeededNodes(const Graph& graph, const std::vector<ValueId>& wanted) {
  return NeededNodes(graph, wanted, [&](ValueId id) { return bool{graph.values[id].constant}; });
}

std::vector<bool> NeededNodes(const Graph& graph, const std::vector<ValueId>& wanted,
                              const std::function<bool(ValueId)>& is_given) {
  std::vector<bool> read(graph.values.size());
  for (const ValueId id : wanted) read[id] = true;
  std::vector<bool> needed(graph.nodes.size());
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    needed[i] =
        std::ranges::any_of(node.outputs, [&](ValueId id) { return read[id] && !is_given(id); });
    if (!needed[i]) continue;
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) read[id] = true;
    }
  }
  return needed;
}

bool CanEvaluate(const Op& op, Operands inputs) {
  if (op.is_opaque()) return false;
  return std::ranges::all_of(inputs, [&](const Operand& input) {
    return !input.present || input.value || (op.reads_only_shapes() && input.is_known());
  });
}

}  // namespace relite
