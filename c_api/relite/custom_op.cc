#include "c_api/relite/boundary.h"
#include "c_api/relite/call_host.h"
#include "c_api/relite/handles.h"

using namespace relite;

struct relite_call {
  relite_attributes attributes;
  std::vector<std::optional<DlpackView>> inputs;
  size_t output_count = 0;
  std::vector<DlpackView> outputs;                      // While running.
  std::vector<std::optional<TensorType>> output_types;  // While inferring.
  std::string failure;
};

namespace {

class CallbackKernel final : public CustomKernel {
 public:
  CallbackKernel(std::string name, relite_custom_fn infer, relite_custom_fn run, void* user)
      : name_(std::move(name)), infer_(infer), run_(run), user_(user) {}

  void Infer(const Attributes& attributes, Operands inputs,
             std::span<TensorType> outputs) const override {
    relite_call call = {.attributes = {attributes}, .output_count = outputs.size()};
    for (const Operand& input : inputs) {
      call.inputs.push_back(input.present ? std::optional(DlpackView(input.type())) : std::nullopt);
    }
    call.output_types.resize(outputs.size());
    Invoke(infer_, call);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!call.output_types[i])
        Fail(ErrorCode::kCallback, "the custom operator ", Quoted(name_), " gave output ", i,
             " no type");
      outputs[i] = *call.output_types[i];
    }
  }

  void Run(const Attributes& attributes, Operands inputs, Operands outputs,
           void* const* data) const override {
    relite_call call = {.attributes = {attributes},
                        .output_count = static_cast<size_t>(outputs.size())};
    const auto next_view = [&](const Operand& operand) {
      return DlpackView(TensorRef{operand.type(), RowMajorStrides(operand.shape), *data++});
    };
    for (const Operand& input : inputs) {
      const DlpackView view = next_view(input);
      call.inputs.push_back(input.present ? std::optional(view) : std::nullopt);
    }
    for (const Operand& output : outputs) call.outputs.push_back(next_view(output));
    Invoke(run_, call);
  }

 private:
  void Invoke(relite_custom_fn callback, relite_call& call) const {
    const relite_status status = CallHost(callback, user_, &call);
    if (status == RELITE_OK) return;
    Fail(ErrorCode::kCallback, "the custom operator ", Quoted(name_),
         " failed: ", call.failure.empty() ? StrCat("status ", status) : call.failure);
  }

  std::string name_;
  relite_custom_fn infer_;
  relite_custom_fn run_;
  void* user_;
};

}  // namespace

relite_status relite_options_add_custom_op(relite_options* options, const char* domain,
                                           const char* name, relite_custom_fn infer,
                                           relite_custom_fn run, void* user) {
  return Guard([&] {
    std::pair<std::string, std::string> key(NeedText(domain, "domain"), NeedText(name, "name"));
    auto kernel =
        std::make_shared<CallbackKernel>(name, &Need(infer, "infer"), &Need(run, "run"), user);
    Need(options, "options").read.custom_ops.insert_or_assign(std::move(key), std::move(kernel));
  });
}

const relite_attributes* relite_call_attributes(const relite_call* call) {
  return call != nullptr ? &call->attributes : nullptr;
}

size_t relite_call_input_count(const relite_call* call) {
  return call != nullptr ? call->inputs.size() : 0;
}

size_t relite_call_output_count(const relite_call* call) {
  return call != nullptr ? call->output_count : 0;
}

const DLTensor* relite_call_input(const relite_call* call, size_t index) {
  return index < relite_call_input_count(call) && call->inputs[index] ? call->inputs[index]->get()
                                                                      : nullptr;
}

const DLTensor* relite_call_output(const relite_call* call, size_t index) {
  return call != nullptr && index < call->outputs.size() ? call->outputs[index].get() : nullptr;
}

relite_status relite_call_set_output_type(relite_call* call, size_t index, DLDataType dtype,
                                          int32_t ndim, const int64_t* shape) {
  return Guard([&] {
    auto& types = Need(call, "call").output_types;
    Require(index < types.size(), "there is no type to set for output ", index);
    types[index] = TypeFromDlpack(dtype, ndim, shape, /*may_be_free=*/true);
  });
}

relite_status relite_call_fail(relite_call* call, const char* message) {
  const relite_status status =
      Guard([&] { Need(call, "call").failure = NeedText(message, "message"); });
  return status == RELITE_OK ? RELITE_CALLBACK_FAILED : status;
}
