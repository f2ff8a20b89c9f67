#include "lite/runtime/context.h"

#include <chrono>
#include <cstring>
#include <utility>

#include "dnn/core/float_mode.h"
#include "dnn/core/log.h"

namespace relite {
namespace {

// Enough for the batch sizes or length buckets of a server.
constexpr size_t kMostPlans = 16;

void AppendDims(std::vector<int64_t>& key, const Dims& dims) {
  key.push_back(dims.size());
  key.insert(key.end(), dims.begin(), dims.end());
}

class FlagScope {
 public:
  explicit FlagScope(bool& flag) : flag_(flag) { flag_ = true; }
  ~FlagScope() { flag_ = false; }

 private:
  bool& flag_;
};

}  // namespace

Handle MakeHandle(const ContextOptions& options) {
  return {.isa = options.isa ? *options.isa : DefaultIsa(),
          .threads = options.threads > 0 ? options.threads : AvailableCpus()};
}

Context::Context(std::shared_ptr<const Model> model, const ContextOptions& options)
    : model_(std::move(model)),
      plan_options_(options.plan),
      affinity_(options.affinity),
      handle_(MakeHandle(options)),
      arena_(std::make_shared<Arena>(options.allocator)),
      inputs_(model_->inputs().size()),
      input_data_(inputs_.size()) {
  handle_.packs = model_->packs();
  if (affinity_) {
    own_pool_ = std::make_unique<ThreadPool>(affinity_);
    handle_.pool = own_pool_.get();
  }
  SelectOutputs(std::nullopt);
}

void Context::RequireIdle() const {
  Require(!running_, "a context cannot be used from inside its own run");
}

void Context::RequireOutput(size_t index) const {
  Require(index < outputs_.size(), "there is no output ", index, "; the count is ",
          outputs_.size());
}

void Context::ShareArena(const Context& owner) {
  RequireIdle();
  arena_ = owner.arena_;
}

void Context::SetObserver(Observer observer) {
  RequireIdle();
  observer_ = std::move(observer);
}

void Context::SelectOutputs(const std::optional<std::vector<std::string>>& names) {
  RequireIdle();
  std::vector<OutputSlot> slots;
  std::vector<ValueId> wanted;
  if (names) {
    for (const std::string& name : *names) {
      wanted.push_back(model_->FindValue(name));
      slots.push_back({name});
    }
  } else {
    wanted = model_->OutputValues();
    for (const Port& port : model_->outputs()) slots.push_back({port.name});
  }
  std::vector<void*> data(slots.size());
  if (!program_ || program_->outputs != wanted) {
    Program program = model_->ProgramFor(std::move(wanted), plan_options_.reference);
    plans_.clear();
    program_ = std::move(program);
  }
  outputs_ = std::move(slots);
  output_data_ = std::move(data);
  plan_is_current_ = false;
}

void Context::SetInput(size_t index, const TensorRef* tensor) {
  RequireIdle();
  Require(index < inputs_.size(), "there is no input ", index, "; the count is ", inputs_.size());
  std::optional<TensorRef>& input = inputs_[index];
  if (tensor != nullptr && input && input->HasSameForm(*tensor)) {
    input->data = tensor->data;
    return;
  }
  if (tensor != nullptr && !MayEqual(tensor->type, model_->AcceptedType(index))) {
    const Port& port = model_->inputs()[index];
    Fail(ErrorCode::kInvalidArgument, "input ", Quoted(port.name), " has the wrong ",
         tensor->type.dtype != port.declared.dtype ? "type" : "shape", ": expected ", port.declared,
         ", got ", tensor->type);
  }
  input = tensor != nullptr ? std::optional(*tensor) : std::nullopt;
  plan_is_current_ = false;
}

void Context::BindOutput(size_t index, const TensorRef* tensor) {
  RequireIdle();
  RequireOutput(index);
  OutputSlot& slot = outputs_[index];
  if (tensor != nullptr) {
    Require(tensor->data != nullptr || tensor->type.count() == 0,
            "an output's data cannot be null");
    Require(HasDistinctElements(tensor->type.shape, tensor->strides), "an output's strides ",
            tensor->strides, " make its elements overlap");
  }
  plan_is_current_ &=
      tensor != nullptr ? slot.bound && slot.bound->HasSameForm(*tensor) : !slot.bound;
  slot.bound = tensor != nullptr ? std::optional(*tensor) : std::nullopt;
  slot.has_result = false;
}

bool Context::IsNeeded(size_t input) const {
  return program_->needed_values[model_->inputs()[input].value];
}

bool Context::DecidesShape(size_t input) const {
  return program_->decides_shape[model_->inputs()[input].value];
}

void Context::RequireInputs(bool with_data) const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!IsNeeded(i)) continue;
    const bool usable =
        inputs_[i] && (inputs_[i]->data != nullptr || inputs_[i]->type.count() == 0 ||
                       !(with_data || DecidesShape(i)));
    if (usable) continue;
    const Port& port = model_->inputs()[i];
    Fail(ErrorCode::kInvalidArgument, "input ", Quoted(port.name), " (", port.declared, ") ",
         inputs_[i] ? "has no data" : "is missing");
  }
}

Tensor Context::ValueOf(size_t input) const {
  Tensor value(inputs_[input]->type);
  CopyTensor(*inputs_[input], TensorRef::Of(value));
  return value;
}

Shapes Context::CurrentShapes() const {
  std::vector<Operand> operands(inputs_.size(), Operand::Absent());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!IsNeeded(i)) continue;
    operands[i] =
        DecidesShape(i) ? Operand::Of(ValueOf(i)) : Operand{inputs_[i]->type, inputs_[i]->strides};
  }
  const auto describe = [&] {
    std::vector<std::string> given;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Port& port = model_->inputs()[i];
      if (!IsNeeded(i) || inputs_[i]->type == port.declared) continue;
      given.push_back(
          StrCat(Quoted(port.name), " as ", inputs_[i]->type, " (declared ", port.declared, ")"));
    }
    return StrCat("the model cannot take ", given.empty() ? "these inputs" : "input ", Join(given));
  };
  return InContext(describe, [&] { return InferShapes(*program_, operands); });
}

TensorType Context::OutputType(size_t index) {
  RequireIdle();
  RequireOutput(index);
  RequireInputs(false);
  MakeKey();
  const auto found = std::ranges::find(plans_, key_, &CachedPlan::key);
  if (found != plans_.end()) return found->outputs[index].type;
  return CurrentShapes().values[program_->outputs[index]].type();
}

void Context::MakeKey() {
  key_.clear();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!IsNeeded(i)) continue;
    const TensorRef& input = *inputs_[i];
    AppendDims(key_, input.type.shape);
    AppendDims(key_, input.strides);
    if (!DecidesShape(i)) continue;
    const int64_t size = SizeOf(input.type.dtype);
    ForEachIndex(input.type.shape, [&](const Dims& index) {
      std::memcpy(&key_.emplace_back(0),
                  static_cast<const std::byte*>(input.data) + OffsetOf(index, input.strides) * size,
                  size);
    });
  }
  for (const OutputSlot& slot : outputs_) {
    const bool row_major =
        !slot.bound || HasLayout(slot.bound->type.shape, slot.bound->strides, Layout::kRowMajor);
    AppendDims(key_, row_major ? Dims() : slot.bound->strides);
  }
}

Context::CachedPlan Context::MakePlan() const {
  const Shapes shapes = CurrentShapes();
  std::vector<TensorRef> outputs;
  std::vector<Dims> strides;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const TensorType& type = shapes.values[program_->outputs[i]];
    RequireBoundType(outputs_[i], type);
    strides.push_back(outputs_[i].bound &&
                              !HasLayout(type.shape, outputs_[i].bound->strides, Layout::kRowMajor)
                          ? outputs_[i].bound->strides
                          : RowMajorStrides(type.shape));
    outputs.push_back({type, strides.back()});
  }
  CachedPlan made = {key_, std::move(outputs),
                     Plan(*program_, shapes, strides, handle_, plan_options_)};
  if (LogEnabled(LogLevel::kInfo)) {
    Log(LogLevel::kInfo, StrCat("planned ", made.plan.steps().size(), " steps with an arena of ",
                                made.plan.arena_bytes(), " bytes"));
  }
  return made;
}

Context::CachedPlan& Context::CurrentPlan() {
  if (plan_is_current_) return plans_.front();
  MakeKey();
  const auto found = std::ranges::find(plans_, key_, &CachedPlan::key);
  if (found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
  } else {
    const FloatMode mode(FloatMode::kStandard);
    plans_.push_front(MakePlan());
    if (plans_.size() > kMostPlans) plans_.pop_back();
  }
  // Where an input's values are in the key, they can change without a call.
  plan_is_current_ = true;
  for (size_t i = 0; i < inputs_.size(); ++i) plan_is_current_ &= !DecidesShape(i);
  return plans_.front();
}

void Context::RequireBoundType(const OutputSlot& slot, const TensorType& type) {
  if (!slot.bound || slot.bound->type == type) return;
  Fail(ErrorCode::kInvalidArgument, "output ", Quoted(slot.name), " is ", type,
       ", but the tensor for it is ", slot.bound->type);
}

void Context::RequireNoOverlap(const OutputSlot& slot) const {
  const auto require_apart = [&](const std::optional<TensorRef>& other, std::string_view kind,
                                 const std::string& name) {
    if (!other || !MayOverlap(*slot.bound, *other)) return;
    Fail(ErrorCode::kInvalidArgument, "the memory for output ", Quoted(slot.name),
         " overlaps that of ", kind, " ", Quoted(name));
  };
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (IsNeeded(i)) require_apart(inputs_[i], "input", model_->inputs()[i].name);
  }
  for (const OutputSlot* other = outputs_.data(); other != &slot; ++other)
    require_apart(other->bound, "output", other->name);
}

bool Context::IsReadAsInput(const OutputSlot& slot) const {
  const std::byte* first = slot.owned.memory.get();
  return std::ranges::any_of(input_data_, [&](const void* data) {
    return !std::less<const void*>()(data, first) &&
           std::less<const void*>()(data, first + slot.owned.capacity);
  });
}

void Context::PlaceOutputs(const CachedPlan& current) {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    OutputSlot& slot = outputs_[i];
    RequireBoundType(slot, current.outputs[i].type);
    // A caller may feed an output of the last run back in, so that one has to outlive this run.
    if (IsReadAsInput(slot)) std::swap(slot.owned, slot.previous);
    if (slot.bound) {
      RequireNoOverlap(slot);
      slot.result = *slot.bound;
    } else {
      slot.result = current.outputs[i];
      const int64_t bytes = slot.result.type.bytes();
      Require(!IsReadAsInput(slot),
              "two runs' results for one output cannot both be inputs; take one of them");
      if (!slot.owned.memory || bytes > slot.owned.capacity) {
        slot.owned = {AllocateHost(bytes), bytes};
      }
      slot.result.data = slot.owned.memory.get();
    }
    output_data_[i] = slot.result.data;
  }
}

void Context::Execute(const Plan& plan, uint32_t callers_float_mode) {
  using Clock = std::chrono::steady_clock;
  for (const Step& step : plan.steps()) {
    if (cancelled_.load(std::memory_order_relaxed))
      Fail(ErrorCode::kCancelled, "the run was cancelled");
    const Args args = plan.ArgsOf(step, handle_);
    const Clock::time_point start = observer_ ? Clock::now() : Clock::time_point();
    if (step.kernel) {
      InContext([&] { return step.node != nullptr ? step.node->Label() : "an output"; },
                [&] { step.kernel(args); });
    }
    if (!observer_) continue;
    const std::chrono::duration<double> took = Clock::now() - start;
    const FloatMode mode(callers_float_mode);
    observer_({*program_->graph, step, args.data + step.input_count, took.count()});
  }
}

void Context::Run() {
  RequireIdle();
  const FlagScope running(running_);
  cancelled_.store(false, std::memory_order_relaxed);
  for (OutputSlot& slot : outputs_) slot.has_result = false;
  RequireInputs(true);
  for (size_t i = 0; i < inputs_.size(); ++i)
    input_data_[i] = inputs_[i] ? inputs_[i]->data : nullptr;
  if (affinity_) {
    own_pool_->Start(handle_.threads);
    std::exchange(affinity_, nullptr)(0);
  }
  CachedPlan& current = CurrentPlan();
  PlaceOutputs(current);

  const std::scoped_lock turn(arena_->mutex());
  current.plan.Bind(arena_->Reserve(current.plan.arena_bytes()), input_data_, output_data_);
  const FloatMode mode(plan_options_.reference ? FloatMode::kStandard : FloatMode::kFlushDenormals);
  Execute(current.plan, mode.saved());
  for (OutputSlot& slot : outputs_) slot.has_result = true;
}

const TensorRef& Context::Output(size_t index) const {
  RequireOutput(index);
  Require(outputs_[index].has_result, "output ", index,
          " has no result: it needs a successful run, and can be taken once");
  return outputs_[index].result;
}

Buffer Context::TakeOutput(size_t index) {
  Output(index);
  OutputSlot& slot = outputs_[index];
  Require(!slot.bound, "output ", index, " is already in the caller's memory");
  slot.has_result = false;
  return std::exchange(slot.owned, {}).memory;
}

}  // namespace relite
