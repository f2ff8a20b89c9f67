// Chooses an operator's algorithm.
#pragma once

#include <limits>
#include <string>

#include "dnn/core/algorithm.h"

namespace relite {

struct Policy {
  AlgorithmAttributes required = 0;
  AlgorithmAttributes forbidden = 0;
  int64_t workspace_limit = std::numeric_limits<int64_t>::max();
  std::string forced;  // If set, the only name that is allowed.
};

// Why the algorithm cannot be used, or nothing if it can.
std::string Obstacle(const Algorithm& algorithm, const Problem& problem, const Policy& policy);

// The usable algorithm of the lowest cost; the reference comes last, and names break ties. If
// there is none, the error gives each algorithm's obstacle.
const Algorithm& Select(const Problem& problem, const Policy& policy);

}  // namespace relite
