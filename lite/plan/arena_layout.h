// The third stage of planning: offsets in one arena for the host and one for the device, reused as
// values die.
#pragma once

#include <vector>

#include "lite/plan/schedule.h"

namespace relite {

struct ArenaLayout {
  std::vector<int64_t> offsets;  // By region, for those of kind kArena.
  int64_t host_bytes = 0;
  int64_t device_bytes = 0;
};

ArenaLayout LayOutArena(const Schedule& schedule);

}  // namespace relite
