#include "lite/runtime/bindings.h"

#include <cstring>

#include "dnn/core/float_mode.h"

namespace relite {
namespace {

void AppendDims(std::vector<int64_t>& key, const Dims& dims) {
  key.push_back(dims.size());
  key.insert(key.end(), dims.begin(), dims.end());
}

// Alignment comes in three classes, so that moving pointers need few plans.
Residence ResidenceOf(const TensorRef& tensor) {
  if (tensor.device == nullptr) return {};
  const auto address = reinterpret_cast<uintptr_t>(tensor.data);
  return {true, address % kDeviceAlignment == 0 ? kDeviceAlignment : address % 16 == 0 ? 16 : 1};
}

int64_t KeyOf(const Residence& residence) { return residence.on_device ? residence.alignment : 0; }

bool SuitsSamePlan(const std::optional<TensorRef>& before, const TensorRef* after) {
  if (!before || after == nullptr) return !before && after == nullptr;
  return before->type == after->type && before->strides == after->strides &&
         KeyOf(ResidenceOf(*before)) == KeyOf(ResidenceOf(*after));
}

void RequireReachable(const Handle& handle, const TensorRef& tensor, std::string_view kind,
                      const std::string& name) {
  if (tensor.device == nullptr || tensor.device == handle.device) return;
  Fail(ErrorCode::kInvalidArgument, kind, " ", Quoted(name), " is on CUDA device ",
       tensor.device->id, ", but the context runs on ",
       handle.device != nullptr ? StrCat("CUDA device ", handle.device->id) : "the CPU");
}

}  // namespace

Inputs::Inputs(const Graph& graph, const Handle& handle)
    : graph_(graph), handle_(handle), tensors_(graph.inputs.size()), data_(tensors_.size()) {}

bool Inputs::Set(size_t index, const TensorRef* tensor) {
  Require(index < tensors_.size(), "there is no input ", index, "; the count is ", tensors_.size());
  const Port& port = graph_.inputs[index];
  if (tensor != nullptr) RequireReachable(handle_, *tensor, "input", port.name);
  if (tensor != nullptr && !MayEqual(tensor->type, graph_.type(port.value))) {
    Fail(ErrorCode::kInvalidArgument, "input ", Quoted(port.name), " has the wrong ",
         tensor->type.dtype != port.declared.dtype ? "type" : "shape", ": expected ", port.declared,
         ", got ", tensor->type);
  }
  const bool changed = !SuitsSamePlan(tensors_[index], tensor);
  tensors_[index] = tensor != nullptr ? std::optional(*tensor) : std::nullopt;
  data_[index] = tensor != nullptr ? tensor->data : nullptr;
  return changed;
}

void Inputs::RequireComplete(const Program& program, bool with_data) const {
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (!program.needed_values[IdOf(i)]) continue;
    const bool needs_data = with_data || program.decides_shape[IdOf(i)];
    if (tensors_[i] && (data_[i] != nullptr || !needs_data || tensors_[i]->type.count() == 0))
      continue;
    const Port& port = graph_.inputs[i];
    Fail(ErrorCode::kInvalidArgument, "input ", Quoted(port.name), " (", port.declared, ") ",
         tensors_[i] ? "has no data" : "is missing");
  }
}

bool Inputs::AnyDecidesShape(const Program& program) const {
  return std::ranges::any_of(
      graph_.inputs, [&](const Port& port) -> bool { return program.decides_shape[port.value]; });
}

Tensor Inputs::ValueOf(size_t index) const { return CopyToHost(*tensors_[index], handle_.stream); }

void Inputs::AppendKey(const Program& program, std::vector<int64_t>& key) const {
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (!program.needed_values[IdOf(i)]) continue;
    const TensorRef& input = *tensors_[i];
    AppendDims(key, input.type.shape);
    AppendDims(key, input.strides);
    key.push_back(KeyOf(ResidenceOf(input)));
    if (!program.decides_shape[IdOf(i)]) continue;
    const Tensor downloaded = input.device != nullptr ? ValueOf(i) : Tensor();
    const TensorRef values = downloaded ? TensorRef::Of(downloaded) : input;
    const int64_t size = SizeOf(input.type.dtype);
    ForEachIndex(input.type.shape, [&](const Dims& index) {
      std::memcpy(
          &key.emplace_back(0),
          static_cast<const std::byte*>(values.data) + OffsetOf(index, values.strides) * size,
          size);
    });
  }
}

Shapes Inputs::InferShapes(const Program& program) const {
  const FloatMode mode(FloatMode::kStandard);
  std::vector<Operand> operands(tensors_.size(), Operand::Absent());
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (!program.needed_values[IdOf(i)]) continue;
    operands[i] = program.decides_shape[IdOf(i)] ? Operand::Of(ValueOf(i))
                                                 : Operand{tensors_[i]->type, tensors_[i]->strides};
  }
  const auto describe = [&] {
    std::vector<std::string> given;
    for (size_t i = 0; i < tensors_.size(); ++i) {
      const Port& port = graph_.inputs[i];
      if (!operands[i].present || operands[i].type() == port.declared) continue;
      given.push_back(
          StrCat(Quoted(port.name), " as ", operands[i].type(), " (declared ", port.declared, ")"));
    }
    return StrCat("the model cannot take ", given.empty() ? "these inputs" : "input ", Join(given));
  };
  return InContext(describe, [&] { return relite::InferShapes(program, operands); });
}

std::vector<Residence> Inputs::Residences() const {
  std::vector<Residence> residences;
  residences.reserve(tensors_.size());
  for (const std::optional<TensorRef>& tensor : tensors_)
    residences.push_back(tensor ? ResidenceOf(*tensor) : Residence());
  return residences;
}

Outputs::Outputs(const Handle& handle, const std::vector<std::string>& names)
    : handle_(&handle), data_(names.size()) {
  slots_.reserve(names.size());
  for (const std::string& name : names) slots_.push_back({name});
}

void Outputs::RequireIndex(size_t index) const {
  Require(index < slots_.size(), "there is no output ", index, "; the count is ", slots_.size());
}

bool Outputs::Bind(size_t index, const TensorRef* tensor) {
  RequireIndex(index);
  Slot& slot = slots_[index];
  if (tensor != nullptr) {
    RequireReachable(*handle_, *tensor, "the memory for output", slot.name);
    Require(tensor->data != nullptr || tensor->type.count() == 0,
            "an output's data cannot be null");
    Require(HasDistinctElements(tensor->type.shape, tensor->strides), "an output's strides ",
            tensor->strides, " make its elements overlap");
  }
  const bool changed = !SuitsSamePlan(slot.bound, tensor);
  slot.bound = tensor != nullptr ? std::optional(*tensor) : std::nullopt;
  return changed;
}

Residence Outputs::ResidenceOf(size_t index) const {
  const std::optional<TensorRef>& bound = slots_[index].bound;
  return bound ? relite::ResidenceOf(*bound)
               : Residence{keep_on_device_ && handle_->device != nullptr};
}

void Outputs::AppendKey(std::vector<int64_t>& key) const {
  for (size_t i = 0; i < slots_.size(); ++i) {
    const std::optional<TensorRef>& bound = slots_[i].bound;
    AppendDims(key, !bound || HasLayout(bound->type.shape, bound->strides, Layout::kRowMajor)
                        ? Dims()
                        : bound->strides);
    key.push_back(KeyOf(ResidenceOf(i)));
  }
}

TensorRef Outputs::FormOf(size_t index, const TensorType& type) const {
  const Slot& slot = slots_[index];
  RequireBoundType(slot, type);
  const bool row_major =
      !slot.bound || HasLayout(type.shape, slot.bound->strides, Layout::kRowMajor);
  return {type, row_major ? RowMajorStrides(type.shape) : slot.bound->strides, nullptr,
          ResidenceOf(index).on_device ? handle_->device : nullptr};
}

void Outputs::RequireBoundType(const Slot& slot, const TensorType& type) {
  if (!slot.bound || slot.bound->type == type) return;
  Fail(ErrorCode::kInvalidArgument, "output ", Quoted(slot.name), " is ", type,
       ", but the tensor for it is ", slot.bound->type);
}

void Outputs::RequireNoOverlap(const Program& program, const Inputs& inputs) {
  if (std::ranges::none_of(slots_, [](const Slot& slot) { return slot.bound.has_value(); })) return;
  overlaps_.Clear();
  for (const Slot& slot : slots_) {
    if (slot.bound) overlaps_.Add({&*slot.bound, &slot.name, true});
  }
  for (size_t i = 0; i < inputs.tensors().size(); ++i) {
    const Port& port = inputs.port(i);
    if (program.needed_values[port.value])
      overlaps_.Add({&*inputs.tensors()[i], &port.name, false});
  }
  if (const auto found = overlaps_.Find()) {
    const auto& [output, other] = *found;
    Fail(ErrorCode::kInvalidArgument, "the memory for output ", Quoted(*output.name),
         " overlaps that of ", other.is_written ? "output " : "input ", Quoted(*other.name));
  }
}

void Outputs::Place(const std::vector<TensorRef>& forms, const Program& program,
                    const Inputs& inputs) {
  sorted_inputs_.assign(inputs.data().begin(), inputs.data().end());
  std::ranges::sort(sorted_inputs_);
  const auto is_input = [&](const Storage& storage) {
    const void* first = storage.memory.get();
    const void* end = storage.memory.get() + storage.capacity;
    const auto found = std::ranges::lower_bound(sorted_inputs_, first);
    return found != sorted_inputs_.end() && std::less()(*found, end);
  };
  for (size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    RequireBoundType(slot, forms[i].type);
    slot.result = slot.bound.value_or(forms[i]);
    if (!slot.bound) {
      // A caller may feed an output of the last run back in, so that one has to outlive this run.
      if (is_input(slot.owned)) std::swap(slot.owned, slot.previous);
      Require(!is_input(slot.owned),
              "two runs' results for one output cannot both be inputs; take one of them");
      const int64_t bytes = forms[i].type.bytes();
      const Device* device = forms[i].device;
      if (!slot.owned.memory || bytes > slot.owned.capacity || device != slot.owned.device) {
        if (slot.owned.device != nullptr)
          handle_->stream->wait();  // A run may still be writing it.
        slot.owned = {};            // The old and the new are never held together.
        slot.owned = {device != nullptr ? device->allocate(bytes) : slot.recycler.Allocate(bytes),
                      bytes, device};
      }
      slot.result.data = slot.owned.memory.get();
    }
    data_[i] = slot.result.data;
  }
  RequireNoOverlap(program, inputs);
}

void Outputs::SetComplete(bool complete) {
  for (Slot& slot : slots_) slot.has_result = complete;
}

const TensorRef& Outputs::Result(size_t index) const {
  RequireIndex(index);
  Require(slots_[index].has_result, "output ", index,
          " has no result: it needs a successful run, and can be taken once");
  return slots_[index].result;
}

Buffer Outputs::Take(size_t index) {
  Result(index);
  Slot& slot = slots_[index];
  Require(slot.owned.memory && slot.result.data == slot.owned.memory.get(), "output ", index,
          " is already in the caller's memory");
  Buffer taken = slot.owned.device != nullptr
                     ? slot.owned.memory
                     : slot.recycler.Lend(slot.owned.memory, slot.owned.capacity);
  slot.has_result = false;
  slot.owned = {};
  return taken;
}

void Outputs::Trim() {
  for (Slot& slot : slots_) slot = {std::move(slot.name), slot.bound};
}

}  // namespace relite
