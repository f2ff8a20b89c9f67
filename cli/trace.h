// A profile in the Trace Event format, which Perfetto and chrome://tracing open.
#pragma once

#include <string>

#include "cli/profile.h"

namespace relite::cli {

void WriteTrace(const std::string& path, const Profile& profile);

}  // namespace relite::cli
