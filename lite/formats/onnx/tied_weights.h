// A language model's last product often uses its embedding table, which exporters then store a
// second time, transposed.
#pragma once

#include "lite/graph/graph.h"

namespace relite::onnx {

// Makes that product read the table. The copy becomes the result of a Transpose.
void ShareTiedWeights(Graph& graph);

}  // namespace relite::onnx
