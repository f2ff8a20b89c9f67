#include "lite/runtime/stage.h"

#include "dnn/core/float_mode.h"
#include "dnn/core/log.h"
#include "dnn/core/tuner.h"
#include "dnn/core/weight_file.h"
#include "dnn/ops/slice.h"

namespace relite {
namespace {

// Enough for the batch sizes or length buckets of a server.
constexpr size_t kMostPlans = 16;

void WarnOfCpuNodes(const std::vector<CpuNode>& nodes) {
  const CpuNode& first = nodes.front();
  Log(LogLevel::kWarning,
      StrCat(nodes.size(), nodes.size() == 1 ? " node runs" : " nodes run",
             " on the CPU, between copies. The first is ", first.op, " ", Quoted(first.name), ": ",
             first.reason, ". `relite inspect --device cuda` lists them"));
}

// A run reads only some rows of an embedding table, so every new token would cost a page fault.
void PreloadTables(const Program& program) {
  for (const Call& call : program.calls) {
    if (call.op->As<Gather>()) Preload(program.graph->constant(call.node->inputs[0]));
  }
}

}  // namespace

Stage::Stage(Surroundings& surroundings, Program program,
             const std::vector<std::string>& output_names)
    : around_(surroundings),
      handle_(surroundings.handle),
      program_(std::move(program)),
      inputs_(*program_.graph, handle_),
      outputs_(handle_, output_names) {}

void Stage::KeepOutputsOnDevice(bool enabled) {
  plan_is_current_ &= enabled == outputs_.keeps_on_device();
  outputs_.KeepOnDevice(enabled);
}

TensorType Stage::OutputType(size_t index) {
  inputs_.RequireComplete(program_, false);
  if (const auto found = FindPlan(); found != plans_.end()) return found->outputs[index].type;
  return inputs_.InferShapes(program_)[program_.outputs[index]].type();
}

std::span<const CpuNode> Stage::cpu_nodes() const {
  if (plans_.empty()) return {};
  return plans_.front().executor->plan().cpu_nodes();
}

// Plans again without any algorithm that turns a problem down. A run has not touched the inputs.
template <typename Body>
void Stage::AvoidingRefusals(const Body& body) {
  std::vector<const Algorithm*> met;
  while (true) {
    try {
      return body(CurrentPlan());
    } catch (const Refusal& refusal) {
      if (std::ranges::find(met, refusal.algorithm()) != met.end()) throw;
      met.push_back(refusal.algorithm());
      Log(LogLevel::kInfo,
          StrCat("doing without ", refusal.algorithm()->name, ": ", refusal.what()));
      around_.options.policy.refused.push_back(refusal.algorithm());
      handle_.stream->wait();
      plans_.clear();
      plan_is_current_ = false;
    }
  }
}

std::list<Stage::CachedPlan>::iterator Stage::FindPlan() {
  key_.clear();
  inputs_.AppendKey(program_, key_);
  outputs_.AppendKey(key_);
  return std::ranges::find(plans_, key_, &CachedPlan::key);
}

Stage::CachedPlan Stage::MakePlan() const {
  const FloatMode mode(FloatMode::kStandard);
  const Shapes shapes = inputs_.InferShapes(program_);
  std::vector<TensorRef> forms;
  Ports ports = {inputs_.Residences()};
  for (size_t i = 0; i < outputs_.size(); ++i) {
    forms.push_back(outputs_.FormOf(i, shapes[program_.outputs[i]]));
    ports.outputs.push_back(outputs_.ResidenceOf(i));
    ports.output_strides.push_back(forms.back().strides);
  }
  Plan plan(program_, shapes, ports, handle_, around_.options);
  if (around_.options.policy.tuner) around_.options.policy.tuner->Save();
  if (LogEnabled(LogLevel::kInfo)) {
    Log(LogLevel::kInfo, StrCat("planned ", plan.steps().size(), " steps with an arena of ",
                                plan.arena_bytes().host + plan.arena_bytes().device, " bytes"));
  }
  return {key_, std::move(forms), Executor(std::move(plan))};
}

void Stage::Retire(CachedPlan& plan) const {
  if (!plan.has_come_back && handle_.device == nullptr) plan.executor.reset();
}

Stage::CachedPlan& Stage::CurrentPlan() {
  if (plan_is_current_) return plans_.front();
  if (const auto found = FindPlan(); found != plans_.end() && found->executor) {
    if (found != plans_.begin()) Retire(plans_.front());
    plans_.splice(plans_.begin(), plans_, found);
  } else {
    // An unfinished run may be using the plan that has to go.
    if (handle_.stream) handle_.stream->wait();
    Prefetch(program_);
    plans_.push_front(MakePlan());
    // Only now, so that the packs which both plans use are not made again.
    if (plans_.size() > 1) Retire(*std::next(plans_.begin()));
    if (found != plans_.end()) {
      plans_.front().has_come_back = true;
      plans_.erase(found);
    }
    if (plans_.size() > kMostPlans) plans_.pop_back();
    if (plans_.size() == 1 && handle_.device == nullptr) PreloadTables(program_);
  }
  // Where an input's values are in the key, they can change without a call.
  plan_is_current_ = !inputs_.AnyDecidesShape(program_);
  return plans_.front();
}

void Stage::RunPlan(CachedPlan& current, bool may_return_early) {
  Executor& executor = *current.executor;
  Plan& plan = executor.plan();
  if (!plan.cpu_nodes().empty() && around_.model->TakeCpuNodeWarning())
    WarnOfCpuNodes(plan.cpu_nodes());
  outputs_.Place(current.outputs, program_, inputs_);

  const std::scoped_lock turn(*around_.arena);
  const Stream* queue = executor.only_enqueues() ? handle_.stream.get() : nullptr;
  plan.Bind(around_.arena->Reserve(plan.arena_bytes(), queue), inputs_.data(), outputs_.data());
  const FloatMode mode(around_.options.reference ? FloatMode::kStandard
                                                 : FloatMode::kFlushDenormals);
  try {
    if (!executor.Execute({handle_, around_.cancellation, around_.observer, mode.saved()})) return;
    handle_.stream->mark();
  } catch (...) {
    // The caller is about to take its memory back.
    if (handle_.stream) WaitQuietly(*handle_.stream, true);
    throw;
  }
  if (may_return_early && queue != nullptr) return around_.arena->SetUnfinished(handle_.stream);
  handle_.stream->wait();
}

void Stage::Trim() {
  plans_.clear();
  plan_is_current_ = false;
  outputs_.Trim();
}

void Stage::EnsurePlan() {
  inputs_.RequireComplete(program_, false);
  AvoidingRefusals([](const CachedPlan&) {});
}

void Stage::Run(bool may_return_early) {
  outputs_.SetComplete(false);
  inputs_.RequireComplete(program_, true);
  AvoidingRefusals([&](CachedPlan& current) { RunPlan(current, may_return_early); });
  outputs_.SetComplete(true);
}

}  // namespace relite
