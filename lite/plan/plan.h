// A program at fixed input shapes, as a flat list of prepared kernels.
#pragma once

#include <span>
#include <vector>

#include "lite/plan/schedule.h"

namespace relite {

struct Step {
  struct Result {
    ValueId id;  // In the model's graph; kNoValue for what the plan added or a subgraph made.
    bool on_device;
    const std::string& name;
    const TensorType& type;
    const Dims& strides;
  };

  const Kernel* kernel;  // Null for a view. Steps of repeated layers share one.
  bool on_device;        // The kernel only enqueues work.
  // The step's run of Plan::addresses: its inputs, its outputs, then its workspace.
  size_t first_address;
  int input_count;

  const Program* program;
  const Node* node;  // Null for fetching an input or delivering an output.
  std::string_view op_name;
  const Algorithm* algorithm;
  double flops;
  std::span<const Result> results;
};

// A device's algorithm has turned down a problem that it first accepted. A new plan can do without
// it.
class Refusal : public Error {
 public:
  Refusal(const Algorithm* algorithm, const std::string& message)
      : Error(ErrorCode::kUnsupported, message), algorithm_(algorithm) {}
  const Algorithm* algorithm() const { return algorithm_; }

 private:
  const Algorithm* algorithm_;
};

// Rethrows an error from preparing or running a step, with the node's name.
[[noreturn]] void FailInStep(const Step& step, const Error& error);

// The host's arena and the device's.
template <typename T>
struct PerArena {
  T& operator[](bool on_device) { return on_device ? device : host; }
  const T& operator[](bool on_device) const { return on_device ? device : host; }

  T host = {};
  T device = {};
};

class Plan {
 public:
  // The plan refers to the program, which must outlive it.
  Plan(const Program& program, const Shapes& shapes, const Ports& ports, const Handle& handle,
       const PlanOptions& options);
  Plan(Plan&&) = default;

  const PerArena<int64_t>& arena_bytes() const { return arena_bytes_; }
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<CpuNode>& cpu_nodes() const { return cpu_nodes_; }

  // Points the steps at this run's memory.
  void Bind(const PerArena<std::byte*>& arenas, std::span<void* const> inputs,
            std::span<void* const> outputs);

  // What Bind changed about the addresses that the device sees.
  const std::vector<void*>& device_bases() const { return device_bases_; }

  Args ArgsOf(const Step& step, const Handle& handle) const {
    void* const* data = addresses_.data() + step.first_address;
    return {data, step.input_count,
            static_cast<std::byte*>(data[step.input_count + step.results.size()]), handle};
  }

 private:
  // Memory whose address depends on the run.
  struct Base {
    Region::Kind kind;
    bool on_device;
    size_t port;

    auto operator<=>(const Base&) const = default;
  };

  struct Relocation {
    size_t address;
    Base base;
    int64_t offset;
  };

  class Preparation;

  void AddStep(const Program& program, const Schedule& schedule, const Task& task);
  void SettleAddresses(const Schedule& schedule, const Handle& handle);

  std::shared_ptr<const OperandPool> operands_;
  std::vector<Step::Result> results_;
  std::vector<Step> steps_;
  std::vector<Kernel> kernels_;  // By step.
  std::vector<Buffer> packs_;    // By step: what a shared kernel reads in place of a constant.
  std::vector<CpuNode> cpu_nodes_;
  std::vector<void*> addresses_;
  std::vector<Relocation> relocations_;
  std::vector<Base> seen_by_device_;
  std::vector<void*> device_bases_;
  std::vector<Buffer> uploaded_;
  PerArena<int64_t> arena_bytes_;
};

}  // namespace relite
