// What planning needs to know about a graph, worked out once. A decoder plans on every call, after
// the weights have emptied the caches, so this is kept in a few dense lists.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "lite/graph/graph.h"

namespace relite {

// A node that the outputs depend on.
struct Call {
  const Node* node;
  // The same for nodes with equal operators and result types, as in a model's repeated layers.
  const Op* op;
  uint32_t first_wire;  // In Program::wires: the inputs, and then the outputs.
  uint32_t input_count;
  uint32_t output_count;
  uint32_t first_twin;  // In Program::calls: the first with this `op`.
  bool has_twin;        // Another call has this `op`.
  bool decides_shape;   // One of the outputs does.
  bool has_weights;     // An input is a constant that is not small.
};

// A graph and the values that runs of it deliver.
struct Program {
  Program(std::shared_ptr<const Graph> graph, std::vector<ValueId> outputs);

  std::span<const ValueId> InputsOf(const Call& call) const {
    return {wires.data() + call.first_wire, call.input_count};
  }
  std::span<const ValueId> OutputsOf(const Call& call) const {
    return {wires.data() + call.first_wire + call.input_count, call.output_count};
  }
  size_t IndexOf(const Call& call) const { return &call - calls.data(); }
  ValueId OriginalId(ValueId id) const {
    return original_ids.empty() || id == kNoValue ? id : original_ids[id];
  }

  std::shared_ptr<const Graph> graph;
  std::vector<ValueId> outputs;
  std::vector<Call> calls;
  std::vector<ValueId> wires;
  std::vector<bool> needed_values;
  std::vector<Operand> constants;  // The needed ones. Equal small ones are listed once.
  std::vector<int32_t> slots;      // By value: a constant's place in that list, and otherwise -1.
  // By constant: its own place if it is small, and otherwise that of the first of its type.
  std::vector<int32_t> stand_ins;
  // Values whose elements decide a shape. Planning computes them, so those that are graph inputs
  // are part of a plan's key.
  std::vector<bool> decides_shape;
  // By value, for a part of a model: its id in the model's graph, or kNoValue in a subgraph.
  std::vector<ValueId> original_ids;
};

// Asks for what planning reads all at once, so that the cache misses overlap.
void Prefetch(const Program& program);

}  // namespace relite
