#include "lite/plan/plan.h"

#include "lite/plan/arena_layout.h"

namespace relite {
namespace {

Step Prepare(const Task& task, const Handle& handle, size_t first_address) {
  const std::vector<Operand> inputs = OperandsOf(task.inputs);
  const std::vector<Operand> outputs = OperandsOf(task.outputs);
  Step step = {.first_address = first_address,
               .input_count = static_cast<int>(inputs.size()),
               .node = task.node,
               .op_name = task.op.name(),
               .algorithm = task.algorithm};
  for (size_t i = 0; i < outputs.size(); ++i) {
    step.results.push_back({task.completes_node ? task.node->outputs[i] : kNoValue,
                            outputs[i].type(), outputs[i].strides});
  }
  if (task.algorithm != nullptr) {
    step.flops = task.op.Flops(inputs, outputs);
    step.kernel = task.algorithm->prepare({task.op, inputs, outputs, handle});
  }
  return step;
}

}  // namespace

Plan::Plan(const Program& program, const Shapes& shapes, const std::vector<Dims>& output_strides,
           const Handle& handle, const PlanOptions& options) {
  const Schedule schedule = MakeSchedule(program, shapes, output_strides, handle, options);
  const ArenaLayout layout = LayOutArena(schedule);
  arena_bytes_ = layout.bytes;
  for (const Region& region : schedule.regions) {
    if (region.constant) constants_.push_back(region.constant);
  }

  const auto add_address = [&](int index, int64_t offset) {
    addresses_.push_back(nullptr);
    if (index == kNoRegion) return;
    const Region& region = schedule.regions[index];
    if (region.kind == Region::Kind::kConstant) {
      addresses_.back() = region.constant.data() + offset;
    } else {
      relocations_.push_back(
          {addresses_.size() - 1, region.kind, region.port, layout.offsets[index] + offset});
    }
  };
  steps_.reserve(schedule.tasks.size());
  for (const Task& task : schedule.tasks) {
    steps_.push_back(Prepare(task, handle, addresses_.size()));
    for (const Placed& input : task.inputs) add_address(input.region, input.offset);
    for (const Placed& output : task.outputs) add_address(output.region, output.offset);
    add_address(task.workspace, 0);
  }
}

void Plan::Bind(std::byte* arena, std::span<void* const> inputs, std::span<void* const> outputs) {
  for (const Relocation& relocation : relocations_) {
    void* base = arena;
    if (relocation.kind == Region::Kind::kInput) base = inputs[relocation.port];
    if (relocation.kind == Region::Kind::kOutput) base = outputs[relocation.port];
    addresses_[relocation.address] = static_cast<std::byte*>(base) + relocation.offset;
  }
}

}  // namespace relite
