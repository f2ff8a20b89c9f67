// Rewrites a graph into a faster one with the same results.
#pragma once

#include "lite/graph/graph.h"

namespace relite {

// Returns a graph that computes `wanted`. Other values may be fused away; those that remain keep
// their ids. The rewrites hold for every input shape.
Graph Optimize(Graph graph, const std::vector<ValueId>& wanted);

}  // namespace relite
