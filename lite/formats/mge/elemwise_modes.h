// The nodes for one of MegEngine's element-wise modes.
#pragma once

#include "lite/formats/mge/source.h"

namespace relite::mge {

// The result has the inputs' type, also for a comparison.
ValueId ApplyMode(Source& op, fb::ElemwiseMode mode, const std::vector<ValueId>& inputs);

}  // namespace relite::mge
