// Loading, timing and checking a model.
#pragma once

#include "cli/load_and_run/flags.h"

namespace relite::cli {

void RunJobs(const Flags& flags);

}  // namespace relite::cli
