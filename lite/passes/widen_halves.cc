#include "lite/passes/widen_halves.h"

#include "dnn/ops/image.h"
#include "dnn/ops/normalize.h"
#include "dnn/ops/pool.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/resize.h"
#include "dnn/ops/slice.h"
#include "lite/graph/epilogue.h"

namespace relite {
namespace {

// Where the result jumps, the last bit of an input matters.
bool Jumps(Elemwise::Mode mode) {
  using enum Elemwise::Mode;
  return mode == kFloor || mode == kCeil || mode == kRound || mode == kFloorDiv || mode == kMod ||
         mode == kFmod;
}

bool GivesHalves(const Graph& graph, const Node& node) {
  return std::ranges::all_of(node.outputs,
                             [&](ValueId id) { return graph.type(id).dtype == DType::kF16; });
}

}  // namespace

bool ComputesInHalves(const Graph& graph, const Node& node) {
  const Op& op = node.op;
  if (!GivesHalves(graph, node)) return false;
  if (const auto* elemwise = op.As<Elemwise>()) return !Jumps(elemwise->mode);
  return IsProduct(op) || op.As<ConvTranspose>() || op.As<BatchNorm>() || op.As<LayerNorm>() ||
         op.As<GroupNorm>() || op.As<Pool>() || op.As<AdaptivePool>() || op.As<Reduce>() ||
         op.As<Softmax>() || op.As<Resize>() || op.As<ResizeImage>();
}

void WidenHalves(Graph& graph) {
  std::vector<Node> nodes;
  std::vector<ValueId> wide(graph.values.size(), kNoValue);
  const auto add_twin = [&](ValueId id) {
    TensorType type = graph.type(id);
    type.dtype = DType::kF32;
    graph.values.push_back({{}, type});
    return wide[id] = static_cast<ValueId>(graph.values.size() - 1);
  };
  for (Node& node : graph.nodes) {
    const bool moves = (node.op.is_view() || node.op.As<Concat>()) && GivesHalves(graph, node);
    if (moves ? wide[node.inputs[0]] == kNoValue : !ComputesInHalves(graph, node)) {
      nodes.push_back(std::move(node));
      continue;
    }
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      ValueId& id = node.inputs[i];
      if (id == kNoValue || graph.type(id).dtype != DType::kF16 || node.op.IsValueInput(i))
        continue;
      if (wide[id] == kNoValue)
        nodes.push_back({Cast{DType::kF32}, {id}, {add_twin(id)}, node.name});
      id = wide[id];
    }
    const std::vector<ValueId> halves = node.outputs;
    for (ValueId& id : node.outputs) id = add_twin(id);
    nodes.push_back(node);
    for (const ValueId id : halves)
      nodes.push_back({Cast{DType::kF16}, {wide[id]}, {id}, node.name});
  }
  graph.nodes = std::move(nodes);
}

}  // namespace relite
