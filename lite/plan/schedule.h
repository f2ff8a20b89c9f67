// The second stage of planning: an algorithm for each node, and a place and strides for each value.
#pragma once

#include <string>
#include <vector>

#include "dnn/core/selector.h"
#include "lite/plan/shapes.h"

namespace relite {

// Which memory something lies in, and how many bytes its address is sure to be a multiple of.
struct Residence {
  bool on_device = false;
  int64_t alignment = kDeviceAlignment;
};

// A stretch of memory. Several values can be views of one.
struct Region {
  enum class Kind { kArena, kInput, kOutput, kConstant };

  Kind kind = Kind::kArena;
  Residence residence;
  int64_t bytes = 0;           // For kArena.
  size_t port = 0;             // For kInput and kOutput.
  Tensor constant;             // For kConstant.
  Dims constant_strides;       // How a device holds it.
  bool channels_last = false;  // A hint for the copies made from it.
};

inline constexpr int kNoRegion = -1;

struct Placed {
  Operand operand = Operand::Absent();
  int region = kNoRegion;
  int64_t offset = 0;  // In bytes, of the first element.
};

struct Task {
  const Node* node;  // What the task is for; null for fetching an input or delivering an output.
  Op op;
  const Algorithm* algorithm;  // Null if there is nothing to do, as for a view.
  std::vector<Placed> inputs;
  std::vector<Placed> outputs;
  bool on_device = false;       // It is enqueued on the stream.
  bool completes_node = false;  // The outputs are the node's.
  int workspace = kNoRegion;
};

// A node that runs on the CPU although there is a device.
struct CpuNode {
  std::string name;
  std::string op;
  std::string reason;

  bool operator==(const CpuNode&) const = default;
};

struct Schedule {
  std::vector<Region> regions;
  std::vector<Task> tasks;
  std::vector<CpuNode> cpu_nodes;
};

// The caller's tensors: an entry for each graph input, and for each of the program's outputs.
struct Ports {
  std::vector<Residence> inputs;
  std::vector<Residence> outputs;
  std::vector<Dims> output_strides;
};

struct PlanOptions {
  Policy policy;
  // Everything runs on the CPU's naive algorithms, in row-major memory of its own.
  bool reference = false;
};

Schedule MakeSchedule(const Program& program, const Shapes& shapes, const Ports& ports,
                      const Handle& handle, const PlanOptions& options);

std::vector<Operand> OperandsOf(const std::vector<Placed>& list);

}  // namespace relite
