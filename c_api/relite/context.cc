#include <malloc.h>

#include "c_api/relite/boundary.h"
#include "c_api/relite/handles.h"

using namespace relite;

struct relite_context {
  Context context;
  // What the getters last handed out, by output.
  std::vector<DlpackView> types;
  std::vector<DlpackView> results;
};

namespace {

Context& Inner(relite_context* context) { return Need(context, "context").context; }

void ResizeViews(relite_context& self) {
  self.types.resize(self.context.output_count());
  self.results.resize(self.context.output_count());
}

// Calls a setter with the tensor, or with null.
relite_status WithTensor(relite_context* context, size_t index, const DLTensor* tensor,
                         void (Context::*set)(size_t, const TensorRef*)) {
  return Guard([&] {
    if (tensor == nullptr) return (Inner(context).*set)(index, nullptr);
    const TensorRef ref = FromDlpack(*tensor);
    (Inner(context).*set)(index, &ref);
  });
}

}  // namespace

relite_status relite_context_create(const relite_model* model, const relite_options* options,
                                    relite_context** context) {
  return Guard([&] {
    auto& out = Need(context, "context");
    const relite_model& owner = Need(model, "model");
    out = new relite_context{
        Context(owner.model, UsableOptions(options != nullptr ? options : &owner.options).context)};
  });
}

void relite_context_destroy(relite_context* context) { delete context; }

relite_status relite_context_set_stream(relite_context* context, void* stream) {
  return Guard([&] { Inner(context).SetStream(stream); });
}

relite_status relite_context_synchronize(relite_context* context) {
  return Guard([&] { Inner(context).Synchronize(); });
}

relite_status relite_context_keep_outputs_on_device(relite_context* context, int32_t enabled) {
  return Guard([&] { Inner(context).KeepOutputsOnDevice(enabled != 0); });
}

relite_status relite_context_cpu_node_count(relite_context* context, size_t* count) {
  return Guard([&] {
    size_t& out = Need(count, "count");
    out = Inner(context).CpuNodes().size();
  });
}

relite_status relite_context_cpu_node(relite_context* context, size_t index, const char** name,
                                      const char** op, const char** reason) {
  return Guard([&] {
    const std::vector<CpuNode>& nodes = Inner(context).CpuNodes();
    Require(index < nodes.size(), "there is no CPU node ", index, "; the count is ", nodes.size());
    Report(name, nodes[index].name.c_str());
    Report(op, nodes[index].op.c_str());
    Report(reason, nodes[index].reason.c_str());
  });
}

relite_status relite_context_share_arena(relite_context* context, const relite_context* owner) {
  return Guard([&] { Inner(context).ShareArena(Need(owner, "owner").context); });
}

relite_status relite_context_select_outputs(relite_context* context, const char* const* names,
                                            size_t count) {
  return Guard([&] {
    std::optional<std::vector<std::string>> list;
    if (names != nullptr) {
      list.emplace();
      for (const char* name : std::span(names, count))
        list->emplace_back(NeedText(name, "names[i]"));
    }
    Inner(context).SelectOutputs(list);
  });
}

size_t relite_context_output_count(const relite_context* context) {
  return context != nullptr ? context->context.output_count() : 0;
}

relite_status relite_context_set_input(relite_context* context, size_t index,
                                       const DLTensor* tensor) {
  return WithTensor(context, index, tensor, &Context::SetInput);
}

relite_status relite_context_bind_output(relite_context* context, size_t index,
                                         const DLTensor* tensor) {
  return WithTensor(context, index, tensor, &Context::BindOutput);
}

relite_status relite_context_output_type(relite_context* context, size_t index,
                                         const DLTensor** type) {
  return Guard([&] {
    auto& out = Need(type, "type");
    const DlpackView view(Inner(context).OutputType(index));
    ResizeViews(*context);
    out = (context->types[index] = view).get();
  });
}

relite_status relite_context_plan(relite_context* context) {
  return Guard([&] { Inner(context).CpuNodes(); });  // Listing them takes a plan.
}

relite_status relite_context_run(relite_context* context) {
  return Guard([&] { Inner(context).Run(); });
}

relite_status relite_context_trim(relite_context* context) {
  return Guard([&] {
    Inner(context).Trim();
    malloc_trim(0);  // Plans are many small blocks, which the C library would keep.
  });
}

relite_status relite_context_output(relite_context* context, size_t index,
                                    const DLTensor** tensor) {
  return Guard([&] {
    auto& out = Need(tensor, "tensor");
    const DlpackView view(Inner(context).Output(index));
    ResizeViews(*context);
    out = (context->results[index] = view).get();
  });
}

relite_status relite_context_take_output(relite_context* context, size_t index,
                                         DLManagedTensorVersioned** tensor) {
  return Guard([&] {
    auto& out = Need(tensor, "tensor");
    auto managed = std::make_unique<ManagedTensor>(Inner(context).Output(index));
    out = ManagedTensor::Adopt(std::move(managed), context->context.TakeOutput(index));
  });
}

void relite_context_cancel(relite_context* context) {
  if (context != nullptr) context->context.Cancel();
}

relite_status relite_context_set_cancel_callback(relite_context* context,
                                                 relite_cancel_fn should_cancel, void* user) {
  return Guard([&] {
    std::function<bool()> callback;
    if (should_cancel != nullptr) callback = [=] { return should_cancel(user) != 0; };
    Inner(context).SetCancelCallback(std::move(callback));
  });
}

relite_status relite_context_set_observer(relite_context* context, relite_observer_fn observer,
                                          void* user) {
  return Guard([&] {
    Inner(context).SetObserver(observer != nullptr ? MakeObserver(observer, user) : nullptr);
  });
}
