#include "lite/runtime/context.h"

#include "dnn/core/float_mode.h"
#include "dnn/core/log.h"
#include "dnn/core/tuner.h"

namespace relite {
namespace {

// Enough for the batch sizes or length buckets of a server.
constexpr size_t kMostPlans = 16;

class FlagScope {
 public:
  explicit FlagScope(bool& flag) : flag_(flag) { flag_ = true; }
  ~FlagScope() { flag_ = false; }

 private:
  bool& flag_;
};

void WarnOfCpuNodes(const std::vector<CpuNode>& nodes) {
  const CpuNode& first = nodes.front();
  Log(LogLevel::kWarning,
      StrCat(nodes.size(), nodes.size() == 1 ? " node runs" : " nodes run",
             " on the CPU, between copies. The first is ", first.op, " ", Quoted(first.name), ": ",
             first.reason, ". `relite inspect --device cuda` lists them"));
}

}  // namespace

Handle MakeHandle(const ContextOptions& options) {
  return {.device = options.device,
          .stream = options.device != nullptr ? options.device->make_stream() : nullptr,
          .isa = options.isa ? *options.isa : DefaultIsa(),
          .threads = options.threads > 0 ? options.threads : AvailableCpus()};
}

Context::Context(std::shared_ptr<const Model> model, const ContextOptions& options)
    : model_(std::move(model)),
      plan_options_(options.plan),
      affinity_(options.affinity),
      handle_(MakeHandle(options)),
      arena_(std::make_shared<Arena>(options.device, options.allocator)),
      inputs_(*model_, handle_),
      outputs_(handle_, {}) {
  handle_.packs = model_->packs();
  if (affinity_) {
    own_pool_ = std::make_unique<ThreadPool>(affinity_);
    handle_.pool = own_pool_.get();
  }
  SelectOutputs(std::nullopt);
}

Context::~Context() {
  if (handle_.stream) WaitQuietly(*handle_.stream, false);
}

void Context::RequireIdle() const {
  Require(!running_, "a context cannot be used from inside its own run");
}

void Context::ShareArena(const Context& owner) {
  RequireIdle();
  Require(owner.arena_->device() == handle_.device,
          "contexts on different devices cannot share an arena");
  arena_ = owner.arena_;
}

void Context::SetObserver(Observer observer) {
  RequireIdle();
  observer_ = std::move(observer);
}

void Context::SetStream(void* native) {
  RequireIdle();
  if (native == nullptr && callers_stream_ == nullptr) return;
  Require(handle_.stream != nullptr, "a context on the CPU has no stream");

  handle_.stream->redirect(native);
  callers_stream_ = native;
}

void Context::Synchronize() {
  RequireIdle();
  if (handle_.stream) handle_.stream->wait();
}

void Context::KeepOutputsOnDevice(bool enabled) {
  RequireIdle();
  plan_is_current_ &= enabled == outputs_.keeps_on_device();
  outputs_.KeepOnDevice(enabled);
}

void Context::SelectOutputs(const std::optional<std::vector<std::string>>& names) {
  RequireIdle();
  std::vector<ValueId> wanted;
  std::vector<std::string> labels;
  if (names) {
    labels = *names;
    for (const std::string& name : labels) wanted.push_back(model_->FindValue(name));
  } else {
    wanted = model_->OutputValues();
    for (const Port& port : model_->outputs()) labels.push_back(port.name);
  }
  Synchronize();  // An unfinished run may be using the plans and the outputs.
  Outputs outputs(handle_, labels);
  outputs.KeepOnDevice(outputs_.keeps_on_device());
  if (!program_ || program_->outputs != wanted) {
    const Form form = plan_options_.reference     ? Form::kAsLoaded
                      : handle_.device != nullptr ? Form::kForDevice
                                                  : Form::kForCpu;
    Program program = model_->ProgramFor(std::move(wanted), form);
    plans_.clear();
    program_ = std::move(program);
  }
  outputs_ = std::move(outputs);
  plan_is_current_ = false;
}

void Context::SetInput(size_t index, const TensorRef* tensor) {
  RequireIdle();
  if (inputs_.Set(index, tensor)) plan_is_current_ = false;
}

void Context::BindOutput(size_t index, const TensorRef* tensor) {
  RequireIdle();
  if (outputs_.Bind(index, tensor)) plan_is_current_ = false;
}

TensorType Context::OutputType(size_t index) {
  RequireIdle();
  outputs_.RequireIndex(index);
  inputs_.RequireComplete(*program_, false);
  if (const auto found = FindPlan(); found != plans_.end()) return found->outputs[index].type;
  return inputs_.InferShapes(*program_).values[program_->outputs[index]].type();
}

// Plans again without any algorithm that turns a problem down. A run has not touched the inputs.
template <typename Body>
void Context::AvoidingRefusals(const Body& body) {
  while (true) {
    try {
      return body(CurrentPlan());
    } catch (const Refusal& refusal) {
      std::vector<const Algorithm*>& refused = plan_options_.policy.refused;
      if (std::ranges::find(refused, refusal.algorithm()) != refused.end()) throw;
      Log(LogLevel::kInfo,
          StrCat("doing without ", refusal.algorithm()->name, ": ", refusal.what()));
      refused.push_back(refusal.algorithm());
      handle_.stream->wait();
      plans_.clear();
      plan_is_current_ = false;
    }
  }
}

const std::vector<CpuNode>& Context::CpuNodes() {
  RequireIdle();
  inputs_.RequireComplete(*program_, false);
  AvoidingRefusals([](const CachedPlan&) {});
  return plans_.front().executor.plan().cpu_nodes();
}

std::list<Context::CachedPlan>::iterator Context::FindPlan() {
  key_.clear();
  inputs_.AppendKey(*program_, key_);
  outputs_.AppendKey(key_);
  return std::ranges::find(plans_, key_, &CachedPlan::key);
}

Context::CachedPlan Context::MakePlan() const {
  const FloatMode mode(FloatMode::kStandard);
  const Shapes shapes = inputs_.InferShapes(*program_);
  std::vector<TensorRef> forms;
  Ports ports = {inputs_.Residences()};
  for (size_t i = 0; i < outputs_.size(); ++i) {
    forms.push_back(outputs_.FormOf(i, shapes.values[program_->outputs[i]]));
    ports.outputs.push_back(outputs_.ResidenceOf(i));
    ports.output_strides.push_back(forms.back().strides);
  }
  Plan plan(*program_, shapes, ports, handle_, plan_options_);
  if (plan_options_.policy.tuner) plan_options_.policy.tuner->Save();
  if (LogEnabled(LogLevel::kInfo)) {
    Log(LogLevel::kInfo, StrCat("planned ", plan.steps().size(), " steps with an arena of ",
                                plan.arena_bytes().host + plan.arena_bytes().device, " bytes"));
  }
  return {key_, std::move(forms), Executor(std::move(plan))};
}

Context::CachedPlan& Context::CurrentPlan() {
  if (plan_is_current_) return plans_.front();
  if (const auto found = FindPlan(); found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
  } else {
    // An unfinished run may be using the plan that has to go.
    if (handle_.stream) handle_.stream->wait();
    plans_.push_front(MakePlan());
    if (plans_.size() > kMostPlans) plans_.pop_back();
  }
  // Where an input's values are in the key, they can change without a call.
  plan_is_current_ = !inputs_.AnyDecidesShape(*program_);
  return plans_.front();
}

void Context::RunPlan(CachedPlan& current) {
  Executor& executor = current.executor;
  Plan& plan = executor.plan();
  if (!plan.cpu_nodes().empty() && model_->TakeCpuNodeWarning()) WarnOfCpuNodes(plan.cpu_nodes());
  outputs_.Place(current.outputs, *program_, inputs_);

  const std::scoped_lock turn(*arena_);
  const Stream* queue = executor.only_enqueues() ? handle_.stream.get() : nullptr;
  plan.Bind(arena_->Reserve(plan.arena_bytes(), queue), inputs_.data(), outputs_.data());
  const FloatMode mode(plan_options_.reference ? FloatMode::kStandard : FloatMode::kFlushDenormals);
  try {
    if (!executor.Execute({*program_->graph, handle_, cancelled_, observer_, mode.saved()})) return;
    handle_.stream->mark();
  } catch (...) {
    // The caller is about to take its memory back.
    if (handle_.stream) WaitQuietly(*handle_.stream, true);
    throw;
  }
  if (callers_stream_ != nullptr && queue != nullptr) return arena_->SetUnfinished(handle_.stream);
  handle_.stream->wait();
}

void Context::Run() {
  RequireIdle();
  const FlagScope running(running_);
  cancelled_.store(false, std::memory_order_relaxed);
  outputs_.SetComplete(false);
  inputs_.RequireComplete(*program_, true);
  if (affinity_) {
    own_pool_->Start(handle_.threads);
    std::exchange(affinity_, nullptr)(0);
  }
  AvoidingRefusals([&](CachedPlan& current) { RunPlan(current); });
  outputs_.SetComplete(true);
}

}  // namespace relite
