// The CPU has no float16 arithmetic, so it computes such operators in float32.
#pragma once

#include "lite/graph/graph.h"

namespace relite {

// Whether WidenHalves would change the node.
bool ComputesInHalves(const Graph& graph, const Node& node);

// A value that goes from one such operator to the next is not rounded in between. Any other
// reader, such as a comparison, a Cast or the model's caller, gets it in float16.
void WidenHalves(Graph& graph);

}  // namespace relite
