// MegEngine's conditional execution. A token is one bool. Whatever is computed from a value that
// is marked with a token exists only while that is true.
#pragma once

#include "lite/graph/graph.h"

namespace relite::mge {

// For an output of the model: the value, or an empty tensor in a run in which it does not exist.
ValueId OrEmptyTensor(Graph& graph, ValueId value);

}  // namespace relite::mge
