// Files that people mistake for models that Relite can load.
#pragma once

#include "lite/formats/bytes.h"

namespace relite {

// If `bytes` are such a file, throws an error that says what to do instead.
void RefuseOtherFiles(Bytes bytes);

}  // namespace relite
