#pragma once

#include <relite.h>

#include <string>

#include "cli/text.h"

namespace relite::cli {

// What --version prints: the version of the loaded library.
inline std::string VersionText() {
  int32_t major = 0, minor = 0, patch = 0;
  relite_version(&major, &minor, &patch);
  return Format("relite {}.{}.{}", major, minor, patch);
}

}  // namespace relite::cli
