// The second stage of planning: an algorithm for each node, and a place and strides for each value.
#pragma once

#include <vector>

#include "dnn/core/selector.h"
#include "lite/plan/shapes.h"

namespace relite {

// A stretch of memory. Several values can be views of one.
struct Region {
  enum class Kind { kArena, kInput, kOutput, kConstant };

  Kind kind = Kind::kArena;
  int64_t bytes = 0;           // For kArena.
  size_t port = 0;             // For kInput and kOutput.
  Tensor constant;             // For kConstant.
  bool channels_last = false;  // A hint for the copies made from it.
};

inline constexpr int kNoRegion = -1;

struct Placed {
  Operand operand = Operand::Absent();
  int region = kNoRegion;
  int64_t offset = 0;  // In bytes, of the first element.
};

struct Task {
  const Node* node;  // What the task is for; null for delivering an output.
  Op op;
  const Algorithm* algorithm;  // Null if there is nothing to do, as for a view.
  std::vector<Placed> inputs;
  std::vector<Placed> outputs;
  bool completes_node = false;  // The outputs are the node's.
  int workspace = kNoRegion;
};

struct Schedule {
  std::vector<Region> regions;
  std::vector<Task> tasks;
};

struct PlanOptions {
  Policy policy;
  // Everything runs on the naive algorithms, in row-major memory of its own.
  bool reference = false;
};

// `output_strides` has an entry for each of the program's outputs.
Schedule MakeSchedule(const Program& program, const Shapes& shapes,
                      const std::vector<Dims>& output_strides, const Handle& handle,
                      const PlanOptions& options);

std::vector<Operand> OperandsOf(const std::vector<Placed>& list);

}  // namespace relite
