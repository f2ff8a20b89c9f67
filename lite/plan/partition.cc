#include "lite/plan/partition.h"

#include <unordered_map>

#include "lite/graph/control.h"

namespace relite {
namespace {

// What a value's elements follow from. Planning can compute all but the last kind.
enum class Origin { kShapes, kSmallInputs, kData };

bool IsSmall(const TensorType& type) { return type.is_known() && type.count() <= kSmallCount; }

Origin OriginOf(const Graph& graph, const Node& node, const std::vector<Origin>& origins) {
  if (node.op.is_opaque()) return Origin::kData;
  Origin origin = Origin::kShapes;
  for (const ValueId id : node.inputs) {
    if (id != kNoValue && !node.op.reads_only_shapes()) origin = std::max(origin, origins[id]);
  }
  const bool small =
      std::ranges::all_of(node.outputs, [&](ValueId id) { return IsSmall(graph.type(id)); });
  return origin == Origin::kSmallInputs && !small ? Origin::kData : origin;
}

// The needed nodes in groups. A control node is alone in its group, and the last group has none.
std::vector<std::vector<const Node*>> Group(const Program& program) {
  const Graph& graph = *program.graph;
  std::vector<Origin> origins(graph.values.size(), Origin::kShapes);
  for (const Port& port : graph.inputs)
    origins[port.value] = IsSmall(graph.type(port.value)) ? Origin::kSmallInputs : Origin::kData;

  std::vector<std::vector<const Node*>> groups(1);
  std::vector<size_t> made_in(graph.values.size());  // The number of groups at the time, or 0.
  for (const Call& call : program.calls) {
    const Node& node = *call.node;
    bool waits = IsControl(node.op);
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const ValueId id = node.inputs[input];
      waits |= id != kNoValue && node.op.IsValueInput(static_cast<int>(input)) &&
               origins[id] == Origin::kData && made_in[id] == groups.size();
    }
    if (waits && !groups.back().empty()) groups.emplace_back();
    groups.back().push_back(&node);
    const Origin origin = OriginOf(graph, node, origins);
    for (const ValueId id : node.outputs) {
      origins[id] = origin;
      made_in[id] = groups.size();
    }
    if (IsControl(node.op)) groups.emplace_back();
  }
  return groups;
}

// Values get new ids, so that a plan's size follows the part and not the whole.
Part Extract(const Program& whole, const std::vector<const Node*>& nodes,
             std::vector<ValueId> outputs) {
  const Graph& source = *whole.graph;
  Part part;
  Graph graph;
  std::vector<ValueId> original_ids;
  std::unordered_map<ValueId, ValueId> new_ids = {{kNoValue, kNoValue}};
  const auto define = [&](ValueId id) {
    graph.values.push_back(source.values[id]);
    original_ids.push_back(whole.OriginalId(id));
    return new_ids[id] = static_cast<ValueId>(graph.values.size() - 1);
  };
  const auto read = [&](ValueId id) {
    if (const auto found = new_ids.find(id); found != new_ids.end()) return found->second;
    const Value& value = source.values[id];
    const ValueId new_id = define(id);
    if (!value.constant) {
      graph.inputs.push_back({value.name, new_id, value.type});
      part.inputs.push_back(id);
    }
    return new_id;
  };
  for (const Node* node : nodes) {
    Node copy = *node;
    for (ValueId& id : copy.inputs) id = read(id);
    for (ValueId& id : copy.outputs) id = define(id);
    graph.nodes.push_back(std::move(copy));
  }
  part.outputs = outputs;
  for (ValueId& id : outputs) id = read(id);
  part.program.emplace(std::make_shared<const Graph>(std::move(graph)), std::move(outputs));
  part.program->original_ids = std::move(original_ids);
  return part;
}

}  // namespace

std::vector<Part> Partition(const Program& program) {
  const std::vector<std::vector<const Node*>> groups = Group(program);
  if (groups.size() == 1)
    return {{program, nullptr, ValuesOf(program.graph->inputs), program.outputs}};

  std::vector<Part> parts(groups.size());
  std::vector<bool> read_later(program.graph->values.size());
  for (size_t i = groups.size(); i-- > 0;) {
    const std::vector<const Node*>& nodes = groups[i];
    if (i + 1 == groups.size()) {
      parts[i] = Extract(program, nodes, program.outputs);
    } else if (IsControl(nodes[0]->op)) {
      parts[i] = {std::nullopt, nodes[0], nodes[0]->inputs, nodes[0]->outputs};
    } else {
      std::vector<ValueId> outputs;
      for (const Node* node : nodes) {
        std::ranges::copy_if(node->outputs, std::back_inserter(outputs),
                             [&](ValueId id) -> bool { return read_later[id]; });
      }
      parts[i] = Extract(program, nodes, std::move(outputs));
    }
    for (const ValueId id : parts[i].inputs) {
      if (id != kNoValue) read_later[id] = true;
    }
  }
  return parts;
}

}  // namespace relite
