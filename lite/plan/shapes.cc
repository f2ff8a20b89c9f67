#include "lite/plan/shapes.h"

#include "dnn/naive/evaluate.h"

namespace relite {
namespace {

void InferNode(const Program& program, const Node& node, Operands inputs, Shapes& shapes) {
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
    decides_shape |= program.decides_shape[id];
    small &= types[i].count() <= kSmallCount;
  }
  const bool evaluates = (decides_shape || small) && CanEvaluate(node.op, inputs);
  const std::vector<Tensor> results =
      evaluates ? naive::Evaluate(node.op, inputs, types) : std::vector<Tensor>();
  for (size_t i = 0; i < types.size(); ++i)
    shapes.Define(node.outputs[i], evaluates ? Operand::Of(results[i]) : Operand::Of(types[i]));
}

}  // namespace

Program::Program(std::shared_ptr<const Graph> given_graph, std::vector<ValueId> given_outputs)
    : graph(std::move(given_graph)),
      outputs(std::move(given_outputs)),
      needed_nodes(NeededNodes(*graph, outputs)),
      needed_values(graph->values.size()),
      computed_count(graph->inputs.size()),
      decides_shape(graph->values.size()) {
  for (const ValueId id : outputs) needed_values[id] = true;
  for (size_t i = graph->nodes.size(); i-- > 0;) {
    if (!needed_nodes[i]) continue;
    const Node& node = graph->nodes[i];
    computed_count += node.outputs.size();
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
  for (size_t id = 0; id < needed_values.size(); ++id) {
    const Tensor& constant = graph->values[id].constant;
    const bool is_listed = needed_values[id] && constant;
    slots.push_back(is_listed ? static_cast<int32_t>(constants.size()) : -1);
    if (is_listed) constants.push_back(Operand::Of(constant));
  }
}

void Shapes::Collect(const std::vector<ValueId>& ids, std::vector<Operand>& operands) const {
  operands.clear();
  for (const ValueId id : ids) operands.push_back(id == kNoValue ? Operand::Absent() : (*this)[id]);
}

Shapes InferShapes(const Program& program, Operands inputs) {
  const Graph& graph = *program.graph;
  Shapes shapes(program);
  for (int i = 0; i < inputs.size(); ++i) shapes.Define(graph.inputs[i].value, inputs[i]);
  std::vector<Operand> operands;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (!program.needed_nodes[i]) continue;
    const Node& node = graph.nodes[i];
    shapes.Collect(node.inputs, operands);
    InContext([&] { return node.Label(); }, [&] { InferNode(program, node, operands, shapes); });
  }
  shapes.runs =
      NeededNodes(graph, program.outputs, [&](ValueId id) { return bool{shapes[id].value}; });
  return shapes;
}

}  // namespace relite
