#include "lite/plan/plan.h"

#include <atomic>
#include <exception>
#include <set>

#include "dnn/core/kernel_offer.h"
#include "dnn/naive/copy.h"
#include "lite/plan/arena_layout.h"

namespace relite {
namespace {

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

// Gives the steps their kernels and addresses.
class Plan::Preparation {
 public:
  Preparation(Plan& plan, const Schedule& schedule, const Handle& handle)
      : plan_(plan),
        schedule_(schedule),
        handle_(handle),
        cpu_(handle.OnCpu()),
        threads_(ThreadsToPrepare(schedule, handle)),
        scratch_(threads_),
        offers_(schedule.tasks.size()) {}

  void Run() {
    const int64_t count = std::ssize(schedule_.tasks);
    RunJobs(1 + count, [&](int64_t job, int thread) {
      if (job == 0) return plan_.SettleAddresses(schedule_, handle_);
      const Task& task = schedule_.tasks[job - 1];
      if (task.algorithm != nullptr && task.repeats == kNoTask) Prepare(job - 1, thread);
    });
    RunJobs(count, [&](int64_t index, int thread) {
      const Task& task = schedule_.tasks[index];
      if (task.repeats != kNoTask) Repeat(index, thread);
      if (task.is_repeated) Pack(index, offers_[index]);
    });
  }

 private:
  // Throws the error of the first job that fails. Those after it are skipped.
  template <typename Job>
  void RunJobs(int64_t count, const Job& job) const {
    std::vector<std::exception_ptr> errors(threads_ > 1 ? count : 1);
    std::atomic<int64_t> failed = count;
    const auto run = [&](int64_t index, int thread) {
      if (index > failed.load(std::memory_order_relaxed)) return;
      try {
        job(index, thread);
      } catch (...) {
        errors[threads_ > 1 ? index : 0] = std::current_exception();
        failed.store(index, std::memory_order_relaxed);
      }
    };
    handle_.pool->Run(count, threads_, TaskRef(run));
    for (const std::exception_ptr& error : errors) {
      if (error) std::rethrow_exception(error);
    }
  }

  void Prepare(int64_t index, int thread) {
    const Task& task = schedule_.tasks[index];
    Step& step = plan_.steps_[index];
    const Operands operands = Collect(schedule_.OperandsOf(task), scratch_[thread]);
    const Problem problem = {*task.op,
                             {operands.data(), task.input_count},
                             {operands.data() + task.input_count, task.output_count},
                             task.on_device ? handle_ : cpu_};
    step.flops = problem.op.Flops(problem.inputs, problem.outputs);
    Kernel& kernel = plan_.kernels_[index];
    try {
      kernel = task.is_repeated ? offers_[index].Prepare(*task.algorithm, problem)
                                : task.algorithm->prepare(problem);
    } catch (const Error& error) {
      FailInStep(step, error);
    }
    if (kernel) step.kernel = &kernel;
  }

  void Repeat(int64_t index, int thread) {
    const Task& task = schedule_.tasks[index];
    const KernelOffer& offer = offers_[task.repeats];
    if (task.call->has_weights && !offer.is_made) return Prepare(index, thread);
    plan_.steps_[index].kernel = plan_.steps_[task.repeats].kernel;
    plan_.steps_[index].flops = plan_.steps_[task.repeats].flops;
    Pack(index, offer);
  }

  void Pack(int64_t index, const KernelOffer& offer) {
    if (!offer.pack) return;
    const Step& step = plan_.steps_[index];
    const Placed& constant = schedule_.InputsOf(schedule_.tasks[index])[offer.packed_input];
    try {
      plan_.packs_[index] = offer.pack(constant.operand->value);
    } catch (const Error& error) {
      FailInStep(step, error);
    }
    plan_.addresses_[step.first_address + offer.packed_input] = plan_.packs_[index].get();
  }

  Plan& plan_;
  const Schedule& schedule_;
  const Handle& handle_;
  const Handle cpu_;
  const int threads_;
  std::vector<std::vector<Operand>> scratch_;  // By thread.
  std::vector<KernelOffer> offers_;            // By task.
};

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
  kernels_.resize(steps_.size());
  packs_.resize(steps_.size());
  Preparation(*this, schedule, handle).Run();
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
