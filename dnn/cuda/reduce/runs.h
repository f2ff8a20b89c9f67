// Sees a tensor as runs, each of the elements that differ only along some axes.
#pragma once

#include "dnn/cuda/kernels/teams.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/loop_nest.h"

namespace relite::cuda {

struct Runs {
  // `y` has the shape of `x`, or has each of `axes` either with extent 1 or not at all.
  static Runs Of(const Operand& x, const Operand& y, const Dims& axes);

  // For runs that are cut into `parts`, each with a team of its own.
  Teams TeamsFor(const Handle& handle, int64_t parts) const;

  LoopNest starts;  // In x and y.
  LoopNest steps;   // Along a run, in x.
  int64_t count;
  int64_t length;
};

// Enough threads to hide the memory's latency.
inline int64_t BusyThreads(const Handle& handle) {
  return int64_t{1024} * LimitsOf(handle).multiprocessors;
}

// Whatever the strides make of the teams, the runs fit into a grid unless this gives a reason.
const char* DeclineRuns(const Problem& problem, int64_t count);

}  // namespace relite::cuda
