#include "lite/plan/plan.h"

#include <set>

#include "dnn/naive/copy.h"
#include "lite/plan/arena_layout.h"

namespace relite {
namespace {

Step Prepare(const Program& program, const Schedule& schedule, const Task& task,
             const Handle& handle, size_t first_address) {
  const std::vector<Operand> inputs = OperandsOf(task.inputs);
  const std::vector<Operand> outputs = OperandsOf(task.outputs);
  Step step = {.on_device = task.on_device,
               .first_address = first_address,
               .input_count = static_cast<int>(inputs.size()),
               .node = task.node,
               .op_name = task.op.name(),
               .algorithm = task.algorithm};
  for (size_t i = 0; i < outputs.size(); ++i) {
    const ValueId id = task.completes_node ? task.node->outputs[i] : kNoValue;
    step.results.push_back({program.OriginalId(id),
                            id != kNoValue ? program.graph->values[id].name.c_str() : "",
                            outputs[i].type(), outputs[i].strides,
                            schedule.regions[task.outputs[i].region].residence.on_device});
  }
  if (task.algorithm == nullptr) return step;
  step.flops = task.op.Flops(inputs, outputs);
  try {
    step.kernel = task.algorithm->prepare({task.op, inputs, outputs, handle});
  } catch (const Error& error) {
    FailInStep(step, error);
  }
  return step;
}

// A device gets one copy in each layout, which all contexts of the model share.
Buffer MemoryOfConstant(const Region& region, const Handle& handle) {
  const Tensor& constant = region.constant;
  if (!region.residence.on_device) return constant.storage();
  const TensorType& type = constant.type();
  const bool row_major = HasLayout(type.shape, region.constant_strides, Layout::kRowMajor);
  const std::string format =
      StrCat("on device ", handle.device->id, row_major ? Dims() : region.constant_strides);
  return handle.packs->Keep(constant, format, type.bytes(), [&] {
    const Buffer arranged = row_major ? constant.storage() : AllocateHost(type.bytes());
    if (!row_major)
      naive::CopyStrided(type, constant.data(), RowMajorStrides(type.shape), arranged.get(),
                         region.constant_strides);
    Buffer uploaded = handle.device->allocate(type.bytes());
    handle.stream->upload(uploaded.get(), arranged.get(), type.bytes());
    handle.stream->Synchronize();
    return uploaded;
  });
}

}  // namespace

void FailInStep(const Step& step, const Error& error) {
  const std::string message = StrCat(
      step.node != nullptr ? step.node->Label() : "copying an input or output", ": ", error.what());
  if (step.on_device && error.code() == ErrorCode::kUnsupported)
    throw Refusal(step.algorithm, message);
  throw Error(error.code(), message);
}

Plan::Plan(const Program& program, const Shapes& shapes, const Ports& ports, const Handle& handle,
           const PlanOptions& options) {
  Schedule schedule = MakeSchedule(program, shapes, ports, handle, options);
  const ArenaLayout layout = LayOutArena(schedule);
  arena_bytes_ = {layout.host_bytes, layout.device_bytes};
  cpu_nodes_ = std::move(schedule.cpu_nodes);

  const Handle cpu = handle.OnCpu();
  std::set<Base> seen_by_device;
  steps_.reserve(schedule.tasks.size());
  for (const Task& task : schedule.tasks) {
    steps_.push_back(
        Prepare(program, schedule, task, task.on_device ? handle : cpu, addresses_.size()));
    const auto add_address = [&](int index, int64_t offset) {
      addresses_.push_back(nullptr);
      if (index == kNoRegion) return;
      const Region& region = schedule.regions[index];
      if (region.kind == Region::Kind::kConstant) {
        addresses_.back() =
            constants_.emplace_back(MemoryOfConstant(region, handle)).get() + offset;
        return;
      }
      const Base base = {region.kind, region.residence.on_device, region.port};
      relocations_.push_back({addresses_.size() - 1, base, layout.offsets[index] + offset});
      if (task.on_device) seen_by_device.insert(base);
    };
    for (const Placed& input : task.inputs) add_address(input.region, input.offset);
    for (const Placed& output : task.outputs) add_address(output.region, output.offset);
    add_address(task.workspace, 0);
  }
  seen_by_device_.assign(seen_by_device.begin(), seen_by_device.end());
  device_bases_.resize(seen_by_device_.size());
}

void Plan::Bind(const PerArena<std::byte*>& arenas, std::span<void* const> inputs,
                std::span<void* const> outputs) {
  const auto address_of = [&](const Base& base) {
    if (base.kind == Region::Kind::kArena) return arenas[base.on_device];
    return static_cast<std::byte*>(
        (base.kind == Region::Kind::kInput ? inputs : outputs)[base.port]);
  };
  for (const Relocation& relocation : relocations_)
    addresses_[relocation.address] = address_of(relocation.base) + relocation.offset;
  std::ranges::transform(seen_by_device_, device_bases_.begin(), address_of);
}

}  // namespace relite
