// A program at fixed input shapes, as a flat list of prepared kernels.
#pragma once

#include <span>
#include <vector>

#include "lite/plan/schedule.h"

namespace relite {

struct Step {
  struct Result {
    ValueId id;  // kNoValue for something that the plan added.
    TensorType type;
    Dims strides;
  };

  Kernel kernel;  // Empty for a view.
  // The step's run of Plan::addresses: its inputs, its outputs, then its workspace.
  size_t first_address;
  int input_count;

  const Node* node;  // Null for the delivery of an output.
  std::string_view op_name;
  const Algorithm* algorithm;
  double flops;
  std::vector<Result> results;
};

class Plan {
 public:
  // `output_strides` has an entry for each of the program's outputs. The plan refers to the
  // program's graph, which must outlive it.
  Plan(const Program& program, const Shapes& shapes, const std::vector<Dims>& output_strides,
       const Handle& handle, const PlanOptions& options);

  int64_t arena_bytes() const { return arena_bytes_; }
  const std::vector<Step>& steps() const { return steps_; }

  // Points the steps at this run's memory.
  void Bind(std::byte* arena, std::span<void* const> inputs, std::span<void* const> outputs);

  Args ArgsOf(const Step& step, const Handle& handle) const {
    void* const* data = addresses_.data() + step.first_address;
    return {data, step.input_count,
            static_cast<std::byte*>(data[step.input_count + step.results.size()]), handle};
  }

 private:
  // An address that depends on the run.
  struct Relocation {
    size_t address;
    Region::Kind kind;
    size_t port;
    int64_t offset;
  };

  std::vector<Step> steps_;
  std::vector<void*> addresses_;
  std::vector<Relocation> relocations_;
  std::vector<Tensor> constants_;
  int64_t arena_bytes_ = 0;
};

}  // namespace relite
