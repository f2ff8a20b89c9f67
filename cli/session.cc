#include "cli/session.h"

#include <algorithm>
#include <charconv>
#include <exception>
#include <filesystem>
#include <fstream>

#include "c_api/lite/pack/pack.h"
#include "cli/files.h"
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

relite_algorithm_attributes ParsePrecision(std::string_view text) {
  if (text == "f32") return 0;
  if (text == "tf32") return RELITE_ALGORITHM_TF32_ARITHMETIC;
  // TF32 has float16's mantissa and a wider range, so whoever accepts the one accepts the other.
  if (text == "f16") return RELITE_ALGORITHM_TF32_ARITHMETIC | RELITE_ALGORITHM_F16_ARITHMETIC;
  Fail<UsageError>("--precision: expected f32, tf32 or f16, got {}", Quoted(text));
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

pack::Bytes AsBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

// Whatever is wrong with the path is left for the library to report.
bool HoldsPack(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string head(pack::kSignatureSize, '\0');
  std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head));
  return pack::IsPacked(AsBytes(head));
}

// Calls one of two functions of relite.h, which take a model's path or its bytes. The command line,
// not a pack's info, chooses the device, the threads and the shapes.
template <typename T>
Owned<T> Open(const std::string& path, relite_options* options,
              relite_status (*from_file)(const char*, const relite_options*, T**),
              relite_status (*from_memory)(const void*, size_t, const relite_options*, T**)) {
  if (!HoldsPack(path)) return Create<T>(from_file, path.c_str(), options);
  try {
    const pack::Unpacked unpacked = pack::Unpack(AsBytes(ReadFile(path)));
    ThrowIfFailed(relite_options_set_compressed_weights(
        options, unpacked.info.has_compression.value_or(false)));
    return Create<T>(from_memory, unpacked.model.data(), unpacked.model.size(), options);
  } catch (const std::runtime_error& error) {
    Fail("{}: {}", Quoted(path), error.what());
  }
}

// For a call whose only argument that can be wrong is a name from the command line.
void ThrowIfMisnamed(relite_status status) {
  if (status == RELITE_INVALID_ARGUMENT) throw UsageError(relite_last_error());
  ThrowIfFailed(status);
}

}  // namespace

Model::Model(const ModelArguments& arguments) : loop_limit_(arguments.loop_limit) {
  const auto options = Create<relite_options>(relite_options_create);
  ThrowIfFailed(relite_options_set_device(options.get(), ParseDevice(arguments.device)));
  ThrowIfFailed(relite_options_set_threads(options.get(), arguments.threads));
  ThrowIfFailed(
      relite_options_allow_reduced_precision(options.get(), ParsePrecision(arguments.precision)));
  ThrowIfFailed(relite_options_set_loop_limit(options.get(), arguments.loop_limit));
  const std::string& cache = arguments.tuning_cache;
  ThrowIfFailed(relite_options_set_tuning(options.get(), arguments.tune,
                                          cache.empty() ? nullptr : cache.c_str()));
  model_ = Open(arguments.path, options.get(), relite_model_load_file, relite_model_load_memory);
  inputs_ = ListPorts(handle(), relite_model_input_count(handle()), relite_model_input);
  outputs_ = ListPorts(handle(), relite_model_output_count(handle()), relite_model_output);
}

size_t Model::FindInput(const std::string& name) const {
  size_t index = 0;
  ThrowIfMisnamed(relite_model_find_input(handle(), name.c_str(), &index));
  return index;
}

std::string DescribeModel(const std::string& path) {
  const auto options = Create<relite_options>(relite_options_create);
  return Open(path, options.get(), relite_inspect_file, relite_inspect_memory).get();
}

std::string Processor::Text() const {
  if (device != "cpu") return Format("{}, {}", device, precision);
  return Format("{}, {} thread{}", isa, threads, threads == 1 ? "" : "s");
}

Processor ProcessorFor(const ModelArguments& arguments) {
  const char* isa = nullptr;
  ThrowIfFailed(relite_isa(&isa));
  return {arguments.device, arguments.precision, isa,
          arguments.threads > 0 ? arguments.threads : relite_default_threads()};
}

Session::Session(const Model& model, const std::vector<Tensor>& inputs, Kind kind) {
  Owned<relite_options> options;
  if (kind == Kind::kReference) {
    options = Create<relite_options>(relite_options_create);
    ThrowIfFailed(relite_options_set_reference(options.get(), 1));
    ThrowIfFailed(relite_options_set_loop_limit(options.get(), model.loop_limit()));
  }
  context_ = Create<relite_context>(relite_context_create, model.handle(), options.get());
  for (size_t i = 0; i < inputs.size(); ++i) {
    ThrowIfFailed(relite_context_set_input(context_.get(), i, &inputs[i].view()));
  }
}

void Session::Select(const std::vector<std::string>& names) {
  std::vector<const char*> pointers(names.size());
  std::ranges::transform(names, pointers.begin(),
                         [](const std::string& name) { return name.c_str(); });
  ThrowIfMisnamed(relite_context_select_outputs(context_.get(), pointers.data(), pointers.size()));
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

std::vector<CpuNode> Session::CpuNodes() {
  size_t count = 0;
  ThrowIfFailed(relite_context_cpu_node_count(context_.get(), &count));
  std::vector<CpuNode> nodes;
  for (size_t i = 0; i < count; ++i) {
    const char *name = nullptr, *op = nullptr, *reason = nullptr;
    ThrowIfFailed(relite_context_cpu_node(context_.get(), i, &name, &op, &reason));
    nodes.push_back({name, op, reason});
  }
  return nodes;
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
