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
  size_t computed_count = 0;       // The graph's inputs and the needed nodes' outputs.
  std::vector<Operand> constants;  // The needed ones.
  std::vector<int32_t> slots;      // By value: a constant's place in that list, and otherwise -1.
  // Values whose elements decide a shape. Planning computes them, so those that are graph inputs
  // are part of a plan's key.
  std::vector<bool> decides_shape;
  // By value, for a part of a model: its id in the model's graph, or kNoValue in a subgraph.
  std::vector<ValueId> original_ids;

  ValueId OriginalId(ValueId id) const {
    return original_ids.empty() || id == kNoValue ? id : original_ids[id];
  }
};

// Refers to its program. Only what changes from plan to plan is stored here, since a decoder plans
// on every call.
class Shapes {
 public:
  explicit Shapes(const Program& program) : program_(&program), slots_(program.slots) {
    computed_.reserve(program.computed_count);
  }

  // Of a needed value or a graph input. One that has a `value` needs no step.
  const Operand& operator[](ValueId id) const {
    const size_t slot = slots_[id];
    const size_t constants = program_->constants.size();
    return slot < constants ? program_->constants[slot] : computed_.at(slot - constants);
  }
  void Define(ValueId id, Operand operand) {
    slots_[id] = static_cast<int32_t>(program_->constants.size() + computed_.size());
    computed_.push_back(std::move(operand));
  }
  // Fills `operands`, whose memory can serve many calls.
  void Collect(const std::vector<ValueId>& ids, std::vector<Operand>& operands) const;

  std::vector<bool> runs;  // By node: whether it needs steps.

 private:
  const Program* program_;
  std::vector<int32_t>
      slots_;  // By value: a place in the program's constants and then `computed_`.
  std::vector<Operand> computed_;
};

// `inputs` has an entry for each graph input, with a value for those that decide a shape.
Shapes InferShapes(const Program& program, Operands inputs);

}  // namespace relite
