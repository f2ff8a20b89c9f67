#include "lite/passes/rewriter.h"

#include <utility>

#include "dnn/core/work.h"

namespace relite {

Wiring::Wiring(Graph& graph, const std::vector<ValueId>& wanted)
    : graph_(graph), producers_(graph.values.size()), readers_(graph.values.size()) {
  for (const ValueId id : wanted) ++readers_[id];
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) producers_[id] = &node;
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) ++readers_[id];
    }
  }
}

const Node* Wiring::Producer(ValueId id) const { return producers_[id]; }

void Wiring::Replace(Node& node, const Patch& patch) {
  for (const Patch::Input& input : patch.inputs) {
    if (const auto* made = std::get_if<Tensor>(&input)) Spend(made->count());
  }
  std::vector<ValueId> inputs;
  for (const Patch::Input& input : patch.inputs) {
    const auto* existing = std::get_if<ValueId>(&input);
    inputs.push_back(existing ? *existing : graph_.AddConstant(std::get<Tensor>(input)));
  }
  producers_.resize(graph_.values.size());
  readers_.resize(graph_.values.size());

  const TensorType& before = graph_.type(node.outputs[0]);
  const TensorType after = patch.op.Infer(graph_.OperandsOf(inputs)).front();
  if (!MayEqual(before, after)) {
    Fail(ErrorCode::kInternal, "rewriting ", node.Label(), " changed ", before, " to ", after);
  }
  for (const ValueId id : inputs) {
    if (id != kNoValue) ++readers_[id];
  }
  node.op = patch.op;
  if (!patch.name.empty()) node.name = patch.name;
  Release(std::exchange(node.inputs, std::move(inputs)));
}

// A node that dies stops counting as a reader, which can make its inputs exclusive.
void Wiring::Release(std::vector<ValueId> ids) {
  while (!ids.empty()) {
    const ValueId id = ids.back();
    ids.pop_back();
    if (id == kNoValue || --readers_[id] > 0) continue;
    graph_.values[id].constant = {};
    const Node* producer = producers_[id];
    if (producer != nullptr && producer->outputs.size() == 1) {
      ids.insert(ids.end(), producer->inputs.begin(), producer->inputs.end());
    }
  }
}

void ApplyRules(Graph& graph, const std::vector<ValueId>& wanted, std::span<const Rule> rules) {
  Wiring wiring(graph, wanted);
  for (Node& node : graph.nodes) {
    if (node.outputs.size() != 1) continue;
    const DType dtype = graph.type(node.outputs[0]).dtype;
    if (dtype != DType::kF32 && dtype != DType::kF16) continue;
    for (size_t next = 0; next < rules.size();) {
      const std::optional<Patch> patch = rules[next++](wiring, node);
      if (!patch) continue;
      InContext([&] { return node.Label(); }, [&] { wiring.Replace(node, *patch); });
      next = 0;
    }
  }
}

}  // namespace relite
