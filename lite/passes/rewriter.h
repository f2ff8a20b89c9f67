// Applies rules, each of which reads the graph and returns a patch.
#pragma once

#include <optional>
#include <span>
#include <variant>

#include "lite/graph/graph.h"

namespace relite {

// A node that takes the place, and the output, of the one that the rule looked at.
struct Patch {
  using Input = std::variant<ValueId, Tensor>;  // An existing value or a new constant.

  // A copy of `node`, to be changed.
  static Patch Of(const Node& node) {
    return {node.op, {node.inputs.begin(), node.inputs.end()}, node.name};
  }

  void SetInput(size_t index, Input input) {
    if (inputs.size() <= index) inputs.resize(index + 1, kNoValue);
    inputs[index] = std::move(input);
  }

  Op op;
  std::vector<Input> inputs;
  std::string name;
};

// A graph, with who makes and reads each value.
class Wiring {
 public:
  Wiring(Graph& graph, const std::vector<ValueId>& wanted);

  const Graph& graph() const { return graph_; }
  const Node* Producer(ValueId id) const;
  // Each input that names the value counts, and so does the model's caller.
  int64_t ReaderCount(ValueId id) const { return readers_[id]; }
  // Null if the value has a second reader, which may be the model's caller.
  const Node* ExclusiveProducer(ValueId id) const {
    return readers_[id] == 1 ? Producer(id) : nullptr;
  }

  void Replace(Node& node, const Patch& patch);

 private:
  void Release(std::vector<ValueId> ids);

  Graph& graph_;
  std::vector<const Node*> producers_;
  std::vector<int64_t> readers_;
};

// Sees only nodes with one float32 or float16 output. Integers wrap between nodes, which fusing
// would lose.
using Rule = std::optional<Patch> (*)(const Wiring&, const Node&);

// Visits the nodes in order, and rewrites each until no rule applies. Nodes that lose their last
// reader stay in the graph.
void ApplyRules(Graph& graph, const std::vector<ValueId>& wanted, std::span<const Rule> rules);

}  // namespace relite
