// A graph under construction that reads values of the graph around it.
#pragma once

#include <map>
#include <vector>

#include "lite/graph/graph.h"

namespace relite::onnx {

// How much a subgraph may assume about the types of the values that it is given.
enum class Knowledge { kExtents, kRank, kDType };

TensorType Loosened(TensorType type, Knowledge knowledge);

class Subgraph {
 public:
  Subgraph(const Graph& outer, Knowledge knowledge) : outer_(&outer), knowledge_(knowledge) {}

  Graph& graph() { return graph_; }

  // The subgraph's own inputs, which come before the captured ones.
  ValueId AddInput(const TensorType& type) { return graph_.AddInput({}, type, type); }
  void AddOutput(ValueId value) { graph_.AddOutput(graph_.values[value].name, value); }

  // What stands in here for a value of the outer graph: a constant if it is one, else an input.
  ValueId Capture(ValueId outer);
  // The outer values that have become inputs, in ascending order.
  std::vector<ValueId> Captured() const;
  // The graph, whose last inputs take `captured`. The list may hold more than the graph reads.
  std::shared_ptr<const Graph> Finish(const std::vector<ValueId>& captured);

 private:
  const Graph* outer_;
  Knowledge knowledge_;
  Graph graph_;
  std::map<ValueId, ValueId> inner_;  // By outer value.
};

}  // namespace relite::onnx
