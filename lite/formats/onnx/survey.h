// A first walk over a model's nodes, which looks only at their names.
#pragma once

#include "lite/formats/census.h"
#include "lite/formats/onnx/messages.h"

namespace relite::onnx {

// "Relu" in the default domain, and "domain::Name" elsewhere.
std::string QualifiedType(const NodeMessage& node);

// The model's own definition of the node's operator, or null.
const FunctionMessage* FunctionOf(const ModelMessage& model, const NodeMessage& node);

// Grows with the time and memory that importing the node takes, without its subgraphs. About 4 for
// a usual node.
int64_t WeightOf(const NodeMessage& node);

// Counts each node of the graph, its subgraphs and the functions that they call, once. Returns the
// weight of the model with every call expanded. Throws if a function calls itself, or if the
// expansion would be unreasonably large or deep.
int64_t Survey(const ModelMessage& model, Census& census);

}  // namespace relite::onnx
