// Weights that operators change from run to run.
#pragma once

#include "lite/formats/mge/source.h"

namespace relite::mge {

// Returns `updated`, which the next run finds in place of `old` if that is a weight.
ValueId StoreUpdate(Source& op, ValueId old, ValueId updated);

}  // namespace relite::mge
