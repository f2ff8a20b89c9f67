// Undoes what dumping with test cases does to a graph.
#pragma once

#include "lite/formats/mge/dump.h"

namespace relite::mge {

// Such a graph's outputs are assertions, each of which passes on the expected value that it gets
// from an input named `X:expect`. This makes the computed value the output instead, named `X`.
void ServeActualOutputs(Dump& dump);

}  // namespace relite::mge
