#include "c_api/lite/session.h"

#include <algorithm>
#include <map>

namespace relite::lite {
namespace {

constexpr DLDevice kHost = {kDLCPU, 0};
// Each has a handle, so a damaged batch size must not be believed.
constexpr size_t kMostDiscreteItems = 1 << 16;

// MegEngine Lite lists inputs as this container happens to, and its clients index into the list.
std::vector<size_t> InputOrder(const relite_model* model) {
  std::unordered_map<std::string, size_t> by_name;
  for (size_t i = 0; i < relite_model_input_count(model); ++i) {
    const char* name = nullptr;
    ThrowIfFailed(relite_model_input(model, i, &name, nullptr));
    by_name.emplace(name, i);
  }
  std::vector<size_t> order;
  order.reserve(by_name.size());
  for (const auto& [name, index] : by_name) order.push_back(index);
  return order;
}

// Free extents read 1.
LiteLayout InitialLayout(DLTensor declared) {
  std::vector<int64_t> shape(declared.shape, declared.shape + std::max(declared.ndim, 0));
  std::ranges::replace(shape, -1, 1);
  declared.shape = shape.data();
  return LayoutOf(declared);
}

bool IsBool(const Port& port, const LiteLayout& layout) {
  return port.declared->dtype.code == kDLBool && layout.data_type == LITE_UINT8;
}

// Undoes what LayoutOf does to a model's type.
void Relabel(const Port& port, const LiteLayout& layout, bool is_scalar, DLTensor& tensor) {
  if (IsBool(port, layout)) tensor.dtype = port.declared->dtype;
  if (is_scalar && ElementCount(layout) == 1) tensor.ndim = 0;
}

relite_status Feed(relite_context* context, const Port& input, const View& view,
                   Dlpack::Form form) {
  Dlpack dlpack(view, form);
  Relabel(input, view.layout, input.declared->ndim == 0, dlpack.tensor);
  return relite_context_set_input(context, input.index, &dlpack.tensor);
}

LiteLayout OutputLayout(const Port& output, const DLTensor& type) {
  return InContext([&] { return LayoutOf(type); }, "output '", output.io.name, "'");
}

// Keeps the strides that the caller arranged while the layout stays the same.
View LayOut(const Port& output, const LiteLayout& layout) {
  View view = output.tensor->view();
  if (SameShape(view.layout, layout) && view.layout.data_type == layout.data_type) return view;
  view = view.Resized(layout);
  output.tensor->Assign(view);
  return view;
}

}  // namespace

Session::Session(std::shared_ptr<const Model> model, Config config, const Choices& choices)
    : model_(std::move(model)),
      config_(std::move(config)),
      skips_next_run_(config_.options.fake_next_exec != 0) {
  Require(!config_.options.force_output_dynamic_alloc ||
              !config_.options.force_output_use_user_specified_memory,
          "force_output_dynamic_alloc and force_output_use_user_specified_memory exclude each "
          "other");
  RequireAvailable({config_.device_type, config_.device_id});
  const relite_model* handle = model_->handle.get();
  for (const size_t index : InputOrder(handle)) AddInput(index);
  for (size_t index = 0; index < relite_model_output_count(handle); ++index) AddOutput(index);
  Require(config_.discrete_input.empty() ||
              std::ranges::any_of(inputs_, [](const Port& input) { return !input.items.empty(); }),
          "the discrete input '", config_.discrete_input, "' is not an input of the model");
  InferOutputLayouts();
  UseChoices(choices);
}

// A CUDA network's host tensors are pinned.
Place Session::PlaceOf(const LiteIO& io) const {
  const bool on_cuda = config_.device_type == LITE_CUDA;
  const bool pinned = on_cuda && io.is_host;
  return {on_cuda ? LITE_CUDA : LITE_CPU, std::max(config_.device_id, 0), pinned, pinned};
}

Port Session::MakePort(size_t index, const char* name, const DLTensor* declared,
                       const std::vector<IoConfig>& configs) const {
  const auto found = std::ranges::find(configs, name, &IoConfig::name);
  LiteIO io = found != configs.end() ? found->ToC() : default_io;
  io.name = name;
  io.is_host |= config_.device_type != LITE_CUDA;
  const LiteLayout empty = {.data_type = LayoutOf(*declared).data_type};
  return {index, declared, io, NetworkTensor(PlaceOf(io), empty), {}, View::Fresh(kHost, empty)};
}

void Session::AddInput(size_t index) {
  const char* name = nullptr;
  const DLTensor* declared = nullptr;
  ThrowIfFailed(relite_model_input(model_->handle.get(), index, &name, &declared));
  const auto add = [&] {
    Port& input = inputs_.emplace_back(MakePort(index, name, declared, config_.inputs));
    const LiteLayout& configured = input.io.config_layout;
    input.tensor->SetLayout(configured.ndim > 0 ? configured : InitialLayout(*declared));
    if (config_.discrete_input.empty() || config_.discrete_input != name) return;

    LiteLayout item = input.tensor->view().layout;
    const size_t count = std::exchange(item.shapes[0], 1);
    Require(0 < count && count <= kMostDiscreteItems, "a discrete input needs 1 to ",
            kMostDiscreteItems, " batch items, not ", count);
    for (size_t i = 0; i < count; ++i) input.items.emplace_back(PlaceOf(input.io), item);
    input.staging = View::Fresh(PlaceOf(input.io).memory(), default_layout);
  };
  InContext(add, "input '", name, "'");
}

void Session::AddOutput(size_t index) {
  const char* name = nullptr;
  const DLTensor* declared = nullptr;
  ThrowIfFailed(relite_model_output(model_->handle.get(), index, &name, &declared));
  outputs_.push_back(InContext([&] { return MakePort(index, name, declared, config_.outputs); },
                               "output '", name, "'"));
}

void Session::InferOutputLayouts() {
  const auto probe = Create<relite_context>(relite_context_create, model_->handle.get(), nullptr);
  for (const Port& input : inputs_) {
    // One that is left out, or refused, fails only the outputs that need it.
    const LiteLayout layout = input.tensor->view().layout;
    if (layout.ndim > 0) Feed(probe.get(), input, View::Fresh(kHost, layout), Dlpack::Form::kType);
  }
  const auto infer = [&](const Port& output, size_t index) {
    const DLTensor* type = nullptr;
    return relite_context_output_type(probe.get(), index, &type) == RELITE_OK &&
           LayOut(output, OutputLayout(output, *type)).layout.ndim > 0;
  };
  std::vector<const Port*> unknown;
  for (const Port& output : outputs_) {
    if (!infer(output, output.index)) unknown.push_back(&output);
  }
  // One output whose shape depends on data hides the shapes of the others.
  for (const Port* output : unknown) {
    if (relite_context_select_outputs(probe.get(), &output->io.name, 1) == RELITE_OK)
      infer(*output, 0);
  }
}

void Session::UseChoices(Choices choices) {
  // With one item there is nothing to keep equal, and no need for the slow way.
  choices.equal_batch_items &= std::ranges::any_of(inputs_, [](const Port& input) {
    return input.items.size() > 1 || input.tensor->view().layout.shapes[0] > 1;
  });
  if (context_ && context_->choices() == choices) return;
  Require(!choices.equal_batch_items || config_.device_type != LITE_CUDA,
          "binary_equal_between_batch cannot be promised on CUDA");
  if (choices.equal_batch_items)
    Log(WARN, "binary_equal_between_batch runs the reference code, which is very slow");
  // The new one is made first, and so takes over the arena.
  context_ = std::make_unique<Context>(*model_, config_, std::move(choices));
  const bool any_on_device =
      std::ranges::any_of(outputs_, [](const Port& output) { return !output.io.is_host; });
  ThrowIfFailed(relite_context_keep_outputs_on_device(context_->get(), any_on_device));
}

void Session::SetInput(Port& input) {
  View view = input.tensor->view();
  if (!input.items.empty()) {
    std::vector<View> parts;
    parts.reserve(input.items.size());
    for (const NetworkTensor& item : input.items) parts.push_back(item->view());
    const auto join = [&] { return JoinedLayout(parts, 0); };
    view = input.staging = input.staging.Resized(InContext(join, "input '", input.io.name, "'"));
    Join(view, parts, 0);
  }
  Require(view.layout.ndim > 0, "input '", input.io.name, "' has no layout");

  const bool is_bool = IsBool(input, view.layout);
  if (is_bool || !view.is_aligned()) {
    if (!input.staging.on_host()) input.staging = View::Fresh(kHost, view.layout);
    input.staging = input.staging.Resized(view.layout);
    Copy(input.staging, view);
    view = input.staging;
  }
  if (is_bool) {
    for (std::byte& value : std::span(view.data(), ByteCount(view.layout)))
      value = std::byte{value != std::byte{0}};
  }
  ThrowIfFailed(Feed(context_->get(), input, view, Dlpack::Form::kElements));
  input.held = std::move(view);
}

// An output that cannot be written in place is copied after the run.
void Session::BindOutput(Port& output, const DLTensor& type) {
  const LiteLayout layout = OutputLayout(output, type);
  if (layout.ndim == 0) return;
  View view = LayOut(output, layout);
  const auto overlaps = [&](const Port& other) {
    return other.held && MayOverlap(view, *other.held);
  };
  if (output.io.io_type == LITE_IO_SHAPE || !view.is_aligned() ||
      std::ranges::any_of(inputs_, overlaps) || std::ranges::any_of(outputs_, overlaps))
    return;
  Dlpack dlpack(view, Dlpack::Form::kElements);
  Relabel(output, layout, type.ndim == 0, dlpack.tensor);
  ThrowIfFailed(relite_context_bind_output(context_->get(), output.index, &dlpack.tensor));
  output.held = std::move(view);
}

void Session::Prepare(Choices choices) {
  UseChoices(std::move(choices));
  relite_context* context = context_->get();
  for (Port& output : outputs_) {
    ThrowIfFailed(relite_context_bind_output(context, output.index, nullptr));
    output.held.reset();
  }
  for (Port& input : inputs_) SetInput(input);
  // Planning finds a wrong shape before any output is touched, and settles all their types at once.
  ThrowIfFailed(relite_context_plan(context));
  for (Port& output : outputs_) {
    const DLTensor* type = nullptr;
    ThrowIfFailed(relite_context_output_type(context, output.index, &type));
    BindOutput(output, *type);
  }
}

void Session::DeliverOutput(Port& output) {
  const DLTensor* result = nullptr;
  ThrowIfFailed(relite_context_output(context_->get(), output.index, &result));
  const LiteLayout layout = OutputLayout(output, *result);
  const View view = LayOut(output, layout);
  // The context's own outputs are row-major.
  if (output.io.io_type == LITE_IO_VALUE)
    Copy(view, View::Borrowed(result->device, layout, result->data));
}

void Session::Compute(const Recording& recording) {
  if (std::exchange(skips_next_run_, false)) return;
  RunRecorded(context_->get(), recording);
  context_->EnsureAllocatorWasCalled();
  for (Port& output : outputs_) {
    if (!output.held) DeliverOutput(output);
  }
  if (context_->choices().strategy & LITE_ALGO_PROFILE) Global<PersistentCache>().Sync();
}

LiteNetworkIO DescribeModel(const Source& source, const Config& config) {
  const Session session(LoadModel(source, config).model, Config(), Choices());
  const bool inputs_are_fixed = std::ranges::all_of(
      session.inputs(), [](const Port& input) { return LayoutOf(*input.declared).ndim > 0; });
  std::vector<IoConfig> ports;
  std::string key = StrCat(session.inputs().size());
  for (const auto* list : {&session.inputs(), &session.outputs()}) {
    for (const Port& port : *list) {
      const LiteLayout layout =
          inputs_are_fixed ? port.tensor->view().layout : LayoutOf(*port.declared);
      ports.push_back({.name = port.io.name, .layout = layout});
      key += StrCat('\0', port.io.name, '\0', layout.data_type, ' ', layout.ndim);
      for (const size_t extent : layout.shapes) key += StrCat(' ', extent);
    }
  }

  struct Description {
    std::vector<IoConfig> ports;
    std::vector<LiteIO> ios;
  };
  struct Descriptions {
    std::mutex mutex;
    std::map<std::string, Description> by_key;
  };
  auto& known = Global<Descriptions>();
  const std::scoped_lock lock(known.mutex);
  auto found = known.by_key.find(key);
  if (found == known.by_key.end()) {
    Description made = {std::move(ports)};
    for (const IoConfig& port : made.ports) made.ios.push_back(port.ToC());
    found = known.by_key.emplace(key, std::move(made)).first;
  }
  LiteIO* ios = found->second.ios.data();
  return {ios, ios + session.inputs().size(), session.inputs().size(), session.outputs().size()};
}

}  // namespace relite::lite
