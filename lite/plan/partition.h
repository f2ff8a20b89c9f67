// Cuts a program where planning has to wait for results: at control flow, and before a node whose
// output shape depends on computed data.
#pragma once

#include <optional>

#include "lite/plan/program.h"

namespace relite {

struct Part {
  // Nodes that can be planned together, as a graph of their own. Or else one control node.
  std::optional<Program> program;
  const Node* control = nullptr;
  // In the whole graph: what the part reads and what it delivers, in the part's own order.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

// The last part has a program, and delivers the whole program's outputs. A program that needs no
// cut is its own only part.
std::vector<Part> Partition(const Program& program);

}  // namespace relite
