// Finds attention where an exporter or an importer has spelled it out.
#pragma once

#include "lite/graph/graph.h"

namespace relite {

// softmax(query * key * scale + bias) * value becomes one node, in a graph that is otherwise
// optimized. Nodes that lose their last reader stay in the graph.
void FuseAttention(Graph& graph, const std::vector<ValueId>& wanted);

}  // namespace relite
