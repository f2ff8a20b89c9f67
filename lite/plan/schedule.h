// The second stage of planning: an algorithm for each node, and a place and strides for each value.
#pragma once

#include <forward_list>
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
  int64_t bytes = 0;                       // For kArena.
  size_t port = 0;                         // For kInput and kOutput.
  const Tensor* constant = nullptr;        // For kConstant.
  const Dims* constant_strides = nullptr;  // How a device holds it.
  bool channels_last = false;              // A hint for the copies made from it.
};

inline constexpr int kNoRegion = -1;

struct Placed {
  const Operand* operand = &OperandPool::Absent();  // The program's or the pool's.
  int region = kNoRegion;
  int64_t offset = 0;  // In bytes, of the first element.
};

inline constexpr int kNoTask = -1;

struct Task {
  const Call* call;  // What the task is for; null for fetching an input or delivering an output.
  const Op* op;
  const Algorithm* algorithm;  // Null if there is nothing to do, as for a view.
  uint32_t first_operand;      // In Schedule::operands: the inputs, and then the outputs.
  uint32_t input_count;
  uint32_t output_count;
  int workspace = kNoRegion;
  // An earlier task whose problem differs from this one's at most in the elements of its weights.
  int repeats = kNoTask;
  bool is_repeated = false;
  bool on_device = false;       // It is enqueued on the stream.
  bool completes_node = false;  // The outputs are the node's.
};

// A node that runs on the CPU although there is a device.
struct CpuNode {
  std::string name;
  std::string op;
  std::string reason;

  bool operator==(const CpuNode&) const = default;
};

struct Schedule {
  std::span<const Placed> OperandsOf(const Task& task) const {
    return {operands.data() + task.first_operand, task.input_count + task.output_count};
  }
  std::span<const Placed> InputsOf(const Task& task) const {
    return OperandsOf(task).first(task.input_count);
  }
  std::span<const Placed> OutputsOf(const Task& task) const {
    return OperandsOf(task).last(task.output_count);
  }

  std::vector<Region> regions;
  std::vector<Task> tasks;
  std::vector<Placed> operands;
  std::forward_list<Op> added_ops;  // Those of tasks that are not a node's own.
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

// Fills `operands`, whose memory can serve many calls.
Operands Collect(std::span<const Placed> list, std::vector<Operand>& operands);

}  // namespace relite
