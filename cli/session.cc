#include "cli/session.h"

#include <charconv>
#include <exception>

#include "cli/text.h"

namespace relite::cli {
namespace {

DLDevice ParseDevice(std::string_view text) {
  if (text == "cpu") return kHost;
  if (text == "cuda") return {kDLCUDA, 0};
  if (constexpr std::string_view kPrefix = "cuda:"; text.starts_with(kPrefix)) {
    int32_t id = -1;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data() + kPrefix.size(), end, id).ptr == end && id >= 0) {
      return {kDLCUDA, id};
    }
  }
  Fail<UsageError>("--device: expected cpu, cuda or cuda:N, got {}", Quoted(text));
}

std::vector<Port> ListPorts(const relite_model* model, size_t count,
                            decltype(&relite_model_input) describe) {
  std::vector<Port> ports(count);
  for (size_t i = 0; i < count; ++i) {
    const char* name = nullptr;
    ThrowIfFailed(describe(model, i, &name, &ports[i].type));
    ports[i].name = name;
  }
  return ports;
}

}  // namespace

Model::Model(const ModelArguments& arguments) {
  const auto options = Create<relite_options>(relite_options_create);
  ThrowIfFailed(relite_options_set_device(options.get(), ParseDevice(arguments.device)));
  ThrowIfFailed(relite_options_set_threads(options.get(), arguments.threads));
  model_ = Create<relite_model>(relite_model_load_file, arguments.path.c_str(), options.get());
  inputs_ = ListPorts(handle(), relite_model_input_count(handle()), relite_model_input);
  outputs_ = ListPorts(handle(), relite_model_output_count(handle()), relite_model_output);
}

size_t Model::FindInput(const std::string& name) const {
  size_t index = 0;
  ThrowIfFailed(relite_model_find_input(handle(), name.c_str(), &index));
  return index;
}

std::string DescribeProcessor(const ModelArguments& arguments) {
  if (arguments.device != "cpu") return arguments.device;
  const char* isa = nullptr;
  ThrowIfFailed(relite_isa(&isa));
  if (arguments.threads == 0) return Format("{}, a thread for each CPU", isa);
  return Format("{}, {} thread{}", isa, arguments.threads, arguments.threads == 1 ? "" : "s");
}

Session::Session(const Model& model, const std::vector<Tensor>& inputs, Kind kind) {
  Owned<relite_options> options;
  if (kind == Kind::kReference) {
    options = Create<relite_options>(relite_options_create);
    ThrowIfFailed(relite_options_set_reference(options.get(), 1));
  }
  context_ = Create<relite_context>(relite_context_create, model.handle(), options.get());
  for (size_t i = 0; i < inputs.size(); ++i) {
    ThrowIfFailed(relite_context_set_input(context_.get(), i, &inputs[i].view()));
  }
}

double Session::Run() {
  const Stopwatch stopwatch;
  ThrowIfFailed(relite_context_run(context_.get()));
  return stopwatch.Seconds();
}

void Session::RunObserved(const Observer& observer) {
  struct Call {
    const Observer& observer;
    std::exception_ptr failure;
  } call = {observer};
  const auto forward = [](void* user, const relite_step* step) -> relite_status {
    auto* call = static_cast<Call*>(user);
    try {
      call->observer(step);
      return RELITE_OK;
    } catch (...) {
      call->failure = std::current_exception();
      return RELITE_CALLBACK_FAILED;
    }
  };
  ThrowIfFailed(relite_context_set_observer(context_.get(), forward, &call));
  const relite_status status = relite_context_run(context_.get());
  ThrowIfFailed(relite_context_set_observer(context_.get(), nullptr, nullptr));
  if (call.failure) std::rethrow_exception(call.failure);
  ThrowIfFailed(status);
}

std::vector<Tensor> Session::CopyOutputs() {
  std::vector<Tensor> outputs;
  for (size_t i = 0; i < relite_context_output_count(context_.get()); ++i) {
    const DLTensor* output = nullptr;
    ThrowIfFailed(relite_context_output(context_.get(), i, &output));
    outputs.push_back(Tensor::CopyOf(*output));
  }
  return outputs;
}

}  // namespace relite::cli
