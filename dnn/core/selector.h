// Chooses an operator's algorithm.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "dnn/core/algorithm.h"

namespace relite {

class Tuner;

struct Policy {
  AlgorithmAttributes required = 0;
  AlgorithmAttributes forbidden = 0;
  int64_t workspace_limit = std::numeric_limits<int64_t>::max();
  // Which of kTf32Arithmetic and kF16Arithmetic are acceptable.
  AlgorithmAttributes reduced_precision = 0;
  std::vector<const Algorithm*> refused;  // Those that have failed with kUnsupported.
  std::string forced;                     // If set, the only name that is allowed.
  std::shared_ptr<Tuner> tuner;
};

// Why the algorithm cannot be used, or nothing if it can.
std::string Obstacle(const Algorithm& algorithm, const Problem& problem, const Policy& policy);

// Every algorithm's name and obstacle.
std::string Obstacles(const Problem& problem, const Policy& policy);

// The algorithms without an obstacle, from the lowest cost up. The reference comes last, and names
// break ties.
std::vector<const Algorithm*> Candidates(const Problem& problem, const Policy& policy);

// The first candidate, or the fastest if the policy has a tuner that knows it. If there is none,
// the error gives the obstacles.
const Algorithm& Select(const Problem& problem, const Policy& policy);

}  // namespace relite
