// The first stage of planning: every value's shape, and the values that follow from shapes.
#pragma once

#include <memory>
#include <vector>

#include "lite/graph/graph.h"

namespace relite {

// A graph and the values that runs of it deliver.
struct Program {
  Program(std::shared_ptr<const Graph> graph, std::vector<ValueId> outputs);

  std::shared_ptr<const Graph> graph;
  std::vector<ValueId> outputs;
  std::vector<bool> needed_nodes;
  std::vector<bool> needed_values;
  // Values whose elements decide a shape. Planning computes them, so those that are graph inputs
  // are part of a plan's key.
  std::vector<bool> decides_shape;
  // By value, for a part of a model: its id in the model's graph, or kNoValue in a subgraph.
  std::vector<ValueId> original_ids;

  ValueId OriginalId(ValueId id) const {
    return original_ids.empty() || id == kNoValue ? id : original_ids[id];
  }
};

struct Shapes {
  std::vector<Operand> values;  // By id. Those with a `value` need no step.
  std::vector<bool> runs;       // By node: whether it needs steps.

  std::vector<Operand> OperandsOf(const std::vector<ValueId>& ids) const;
};

// `inputs` has an entry for each graph input, with a value for those that decide a shape.
Shapes InferShapes(const Program& program, Operands inputs);

}  // namespace relite
