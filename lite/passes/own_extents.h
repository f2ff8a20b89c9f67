#pragma once

#include "lite/graph/graph.h"

namespace relite {

// Exporters write x.view(x.size(0), x.size(1), 12, 32) as a dozen nodes that pick x's extents apart
// and join them again, and every plan would compute them. Where each computed extent is x's own on
// the same axis, this gives the Reshape a constant shape, with a 0 in its place.
void KeepOwnExtents(Graph& graph);

}  // namespace relite
