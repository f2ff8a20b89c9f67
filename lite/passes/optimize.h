// Rewrites a graph into a faster one with the same results.
#pragma once

#include "lite/graph/graph.h"

namespace relite {

// Returns a graph that computes `wanted`. Other values may be fused away; those that remain keep
// their ids. The rewrites hold for every input shape.
Graph Optimize(Graph graph, const std::vector<ValueId>& wanted);

// Joins the element-wise nodes of an optimized graph, for a device on which each node costs a
// launch.
Graph FuseChains(Graph graph, const std::vector<ValueId>& wanted);

}  // namespace relite
