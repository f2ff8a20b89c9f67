#include "lite/plan/plan.h"

#include <atomic>
#include <exception>
#include <set>

#include "dnn/naive/copy.h"
#include "lite/plan/arena_layout.h"

namespace relite {
namespace {

// `scratch` is memory that can serve many calls.
void Prepare(const Schedule& schedule, const Task& task, const Handle& handle,
             std::vector<Operand>& scratch, Step& step) {
  if (task.algorithm == nullptr) return;
  const Operands operands = Collect(schedule.OperandsOf(task), scratch);
  const Problem problem = {*task.op,
                           {operands.data(), task.input_count},
                           {operands.data() + task.input_count, task.output_count},
                           handle};
  step.flops = problem.op.Flops(problem.inputs, problem.outputs);
  try {
    step.kernel = task.algorithm->prepare(problem);
  } catch (const Error& error) {
    FailInStep(step, error);
  }
}

// A model's first plan packs its weights, which is worth all threads.
int ThreadsToPrepare(const Schedule& schedule, const Handle& handle) {
  constexpr int64_t kFewestBytes = 1 << 20;
  if (handle.threads == 1 || handle.device != nullptr || handle.packs->bytes() > 0) return 1;
  int64_t bytes = 0;
  for (const Region& region : schedule.regions)
    bytes += region.constant != nullptr ? region.constant->type().bytes() : 0;
  return bytes >= kFewestBytes ? handle.threads : 1;
}

// A device gets one copy in each layout, which all contexts of the model share.
Buffer Uploaded(const Region& region, const Handle& handle) {
  const Tensor& constant = *region.constant;
  const Dims& strides = *region.constant_strides;
  const TensorType& type = constant.type();
  const bool row_major = HasLayout(type.shape, strides, Layout::kRowMajor);
  const std::string format = StrCat("on device ", handle.device->id, row_major ? Dims() : strides);
  return handle.packs->Keep(constant, format, type.bytes(), [&] {
    const Buffer arranged = row_major ? constant.storage() : AllocateHost(type.bytes());
    if (!row_major)
      naive::CopyStrided(type, constant.data(), RowMajorStrides(type.shape), arranged.get(),
                         strides);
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
           const PlanOptions& options)
    : operands_(shapes.pool) {
  Schedule schedule = MakeSchedule(program, shapes, ports, handle, options);
  cpu_nodes_ = std::move(schedule.cpu_nodes);
  size_t result_count = 0;
  for (const Task& task : schedule.tasks) result_count += task.output_count;
  results_.reserve(result_count);  // The steps point into it.
  steps_.reserve(schedule.tasks.size());
  for (const Task& task : schedule.tasks) AddStep(program, schedule, task);

  // Job 0 settles the addresses, and each of the others prepares a step.
  const Handle cpu = handle.OnCpu();
  const int threads = ThreadsToPrepare(schedule, handle);
  std::vector<std::vector<Operand>> scratch(threads);
  std::vector<std::exception_ptr> errors(1 + steps_.size());
  std::atomic<int64_t> failed = std::ssize(errors);  // Jobs after a failed one are skipped.
  const auto run_job = [&](int64_t job, int thread) {
    if (job > failed.load(std::memory_order_relaxed)) return;
    try {
      if (job == 0) return SettleAddresses(schedule, handle);
      const Task& task = schedule.tasks[job - 1];
      Prepare(schedule, task, task.on_device ? handle : cpu, scratch[thread], steps_[job - 1]);
    } catch (...) {
      errors[job] = std::current_exception();
      failed.store(job, std::memory_order_relaxed);
    }
  };
  handle.pool->Run(std::ssize(errors), threads, TaskRef(run_job));
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void Plan::SettleAddresses(const Schedule& schedule, const Handle& handle) {
  const ArenaLayout layout = LayOutArena(schedule);
  arena_bytes_ = {layout.host_bytes, layout.device_bytes};
  addresses_.reserve(schedule.operands.size() + schedule.tasks.size());
  relocations_.reserve(schedule.operands.size());
  std::set<Base> seen_by_device;
  for (const Task& task : schedule.tasks) {
    const auto add_address = [&](int index, int64_t offset) {
      void*& address = addresses_.emplace_back();
      if (index == kNoRegion) return;
      const Region& region = schedule.regions[index];
      if (region.kind == Region::Kind::kConstant) {
        address = offset + (region.residence.on_device
                                ? uploaded_.emplace_back(Uploaded(region, handle)).get()
                                : region.constant->data());
        return;
      }
      const Base base = {region.kind, region.residence.on_device, region.port};
      relocations_.push_back({addresses_.size() - 1, base, layout.offsets[index] + offset});
      if (task.on_device) seen_by_device.insert(base);
    };
    for (const Placed& operand : schedule.OperandsOf(task))
      add_address(operand.region, operand.offset);
    add_address(task.workspace, 0);
  }
  seen_by_device_.assign(seen_by_device.begin(), seen_by_device.end());
  device_bases_.resize(seen_by_device_.size());
}

void Plan::AddStep(const Program& program, const Schedule& schedule, const Task& task) {
  static const std::string& no_name = *new std::string;
  const std::span<const Placed> outputs = schedule.OutputsOf(task);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const ValueId id = task.completes_node ? program.OutputsOf(*task.call)[i] : kNoValue;
    results_.push_back({program.OriginalId(id),
                        schedule.regions[outputs[i].region].residence.on_device,
                        id != kNoValue ? program.graph->values[id].name : no_name,
                        *outputs[i].operand, outputs[i].operand->strides});
  }
  steps_.push_back(
      {.on_device = task.on_device,
       .first_address = task.first_operand + steps_.size(),  // Each has a workspace too.
       .input_count = static_cast<int>(task.input_count),
       .program = &program,
       .node = task.call != nullptr ? task.call->node : nullptr,
       .op_name = task.op->name(),
       .algorithm = task.algorithm,
       .results = std::span(results_).last(outputs.size())});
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
