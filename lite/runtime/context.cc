#include "lite/runtime/context.h"

namespace relite {
namespace {

// A call that can take long. It can be cancelled, and its callbacks cannot use the context.
class LongCall {
 public:
  LongCall(bool& running, Cancellation& cancellation) : running_(running), scope_(&cancellation) {
    running_ = true;
    cancellation.Reset();
  }
  ~LongCall() { running_ = false; }

 private:
  bool& running_;
  Cancellation::Scope scope_;
};

}  // namespace

Handle MakeHandle(const ContextOptions& options) {
  return {.device = options.device,
          .stream = options.device != nullptr ? options.device->make_stream() : nullptr,
          .isa = options.isa ? *options.isa : DefaultIsa(),
          .threads = options.threads > 0 ? options.threads : AvailableCpus()};
}

Context::Context(std::shared_ptr<const Model> model, const ContextOptions& options)
    : affinity_(options.affinity),
      around_{std::move(model), options.plan, MakeHandle(options),
              std::make_shared<Arena>(options.device, options.allocator)},
      inputs_(around_.model->source(), around_.handle) {
  around_.handle.packs = around_.model->packs();
  around_.loop_limit = options.loop_limit;
  if (affinity_) {
    own_pool_ = std::make_unique<ThreadPool>(affinity_);
    around_.handle.pool = own_pool_.get();
  }
  SelectOutputs(std::nullopt);
}

Context::~Context() {
  if (around_.handle.stream) WaitQuietly(*around_.handle.stream, false);
}

void Context::RequireIdle() const {
  Require(!running_, "a context cannot be used from inside its own run");
}

void Context::ShareArena(const Context& owner) {
  RequireIdle();
  Require(owner.around_.arena->device() == around_.handle.device,
          "contexts on different devices cannot share an arena");
  around_.arena = owner.around_.arena;
}

void Context::SetObserver(Observer observer) {
  RequireIdle();
  around_.observer = std::move(observer);
}

void Context::SetCancelCallback(std::function<bool()> callback) {
  RequireIdle();
  around_.cancellation.SetCallback(std::move(callback));
}

void Context::SetStream(void* native) {
  RequireIdle();
  if (native == nullptr && !on_callers_stream_) return;
  Require(around_.handle.stream != nullptr, "a context on the CPU has no stream");
  around_.handle.stream->redirect(native);
  on_callers_stream_ = native != nullptr;
}

void Context::Synchronize() {
  RequireIdle();
  if (around_.handle.stream) around_.handle.stream->wait();
}

void Context::Trim() {
  Synchronize();
  const std::scoped_lock turn(*around_.arena);
  around_.arena->Trim();
  pipeline_->Trim();
}

void Context::KeepOutputsOnDevice(bool enabled) {
  RequireIdle();
  pipeline_->last().KeepOutputsOnDevice(enabled);
}

void Context::SelectOutputs(const std::optional<std::vector<std::string>>& names) {
  const Model& model = *around_.model;
  std::vector<ValueId> wanted;
  std::vector<std::string> labels;
  if (names) {
    labels = *names;
    for (const std::string& name : labels) wanted.push_back(model.FindValue(name));
  } else {
    wanted = ValuesOf(model.outputs());
    for (const Port& port : model.outputs()) labels.push_back(port.name);
  }
  Synchronize();  // An unfinished run may be using the plans and the outputs.
  if (pipeline_ && pipeline_->program().outputs == wanted) {
    for (size_t i = 0; i < wanted.size(); ++i) BindOutput(i, nullptr);
    return outputs().SetComplete(false);
  }
  const Form form = around_.options.reference          ? Form::kAsLoaded
                    : around_.handle.device != nullptr ? Form::kForDevice
                                                       : Form::kForCpu;
  auto pipeline =
      std::make_unique<Pipeline>(around_, model.ProgramFor(std::move(wanted), form), labels);
  pipeline->last().KeepOutputsOnDevice(pipeline_ && outputs().keeps_on_device());
  pipeline_ = std::move(pipeline);
}

void Context::SetInput(size_t index, const TensorRef* tensor) {
  RequireIdle();
  inputs_.Set(index, tensor);
}

void Context::BindOutput(size_t index, const TensorRef* tensor) {
  RequireIdle();
  pipeline_->last().BindOutput(index, tensor);
}

TensorType Context::OutputType(size_t index) {
  RequireIdle();
  const LongCall call(running_, around_.cancellation);
  outputs().RequireIndex(index);
  const Program& program = pipeline_->program();
  inputs_.RequireComplete(program, false);
  if (!pipeline_->is_one_stage()) return program.graph->type(program.outputs[index]);
  return pipeline_->Start(inputs_.tensors())->OutputType(index);
}

const std::vector<CpuNode>& Context::CpuNodes() {
  RequireIdle();
  const LongCall call(running_, around_.cancellation);
  if (Stage* first = pipeline_->Start(inputs_.tensors())) first->EnsurePlan();
  std::vector<CpuNode> nodes;
  pipeline_->AppendCpuNodes(nodes);
  // The caller may hold strings from the last call.
  if (nodes != cpu_nodes_) cpu_nodes_ = std::move(nodes);
  return cpu_nodes_;
}

void Context::Run() {
  RequireIdle();
  const LongCall call(running_, around_.cancellation);
  around_.trips = 0;
  outputs().SetComplete(false);
  inputs_.RequireComplete(pipeline_->program(), true);
  if (affinity_) {
    own_pool_->Start(around_.handle.threads);
    std::exchange(affinity_, nullptr)(0);
  }
  const StateScope scope(states_);
  pipeline_->Run(inputs_.tensors(), on_callers_stream_);
}

}  // namespace relite
