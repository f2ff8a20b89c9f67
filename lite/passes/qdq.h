// Keeps a model that spells quantization out, as Dequantize, a float operator and Quantize, in
// 8-bit codes.
#pragma once

#include "lite/graph/graph.h"

namespace relite {

// The weights' Dequantize nodes must not have been folded. Nodes that lose their last reader stay
// in the graph.
void LowerQdq(Graph& graph, const std::vector<ValueId>& wanted);

}  // namespace relite
