#include "lite/plan/shapes.h"

#include "dnn/naive/evaluate.h"

namespace relite {
namespace {

void InferNode(const Program& program, const Node& node, Shapes& shapes) {
  const std::vector<Operand> inputs = shapes.OperandsOf(node.inputs);
  const std::vector<TensorType> types = node.op.Infer(inputs);
  bool decides_shape = false;
  bool small = true;
  for (size_t i = 0; i < types.size(); ++i) {
    const ValueId id = node.outputs[i];
    if (!types[i].is_known())
      Fail(ErrorCode::kUnsupported, "the shape of ", types[i], " cannot be known before the run");
    // Rewrites relied on the type that was inferred at load.
    Require(MayEqual(types[i], program.graph->type(id)), "the result is ", types[i],
            ", but was expected to be ", program.graph->type(id));
    shapes.values[id] = Operand::Of(types[i]);
    decides_shape |= program.decides_shape[id];
    small &= types[i].count() <= kSmallCount;
  }
  if (!(decides_shape || small) || !CanEvaluate(node.op, inputs)) return;
  const std::vector<Tensor> results = naive::Evaluate(node.op, inputs);
  for (size_t i = 0; i < results.size(); ++i) shapes.values[node.outputs[i]].value = results[i];
}

}  // namespace

Program::Program(std::shared_ptr<const Graph> given_graph, std::vector<ValueId> given_outputs)
    : graph(std::move(given_graph)),
      outputs(std::move(given_outputs)),
      needed_nodes(NeededNodes(*graph, outputs)),
      needed_values(graph->values.size()),
      decides_shape(graph->values.size()) {
  for (const ValueId id : outputs) needed_values[id] = true;
  for (size_t i = graph->nodes.size(); i-- > 0;) {
    if (!needed_nodes[i]) continue;
    const Node& node = graph->nodes[i];
    const bool inherits =
        !node.op.reads_only_shapes() &&
        std::ranges::any_of(node.outputs, [&](ValueId id) -> bool { return decides_shape[id]; });
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const ValueId id = node.inputs[input];
      if (id == kNoValue) continue;
      needed_values[id] = true;
      if (inherits || node.op.IsValueInput(static_cast<int>(input))) decides_shape[id] = true;
    }
  }
}

std::vector<Operand> Shapes::OperandsOf(const std::vector<ValueId>& ids) const {
  std::vector<Operand> operands;
  operands.reserve(ids.size());
  for (const ValueId id : ids) operands.push_back(id == kNoValue ? Operand::Absent() : values[id]);
  return operands;
}

Shapes InferShapes(const Program& program, Operands inputs) {
  const Graph& graph = *program.graph;
  Shapes shapes;
  shapes.values.resize(graph.values.size());
  for (size_t id = 0; id < graph.values.size(); ++id) {
    if (graph.values[id].constant) shapes.values[id] = Operand::Of(graph.values[id].constant);
  }
  for (int i = 0; i < inputs.size(); ++i) shapes.values[graph.inputs[i].value] = inputs[i];
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (program.needed_nodes[i])
      InContext([&] { return node.Label(); }, [&] { InferNode(program, node, shapes); });
  }
  shapes.runs = NeededNodes(graph, program.outputs,
                            [&](ValueId id) { return bool{shapes.values[id].value}; });
  return shapes;
}

}  // namespace relite
