// The entry points of network_c.h, except those that take a LiteConfig.

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "c_api/lite/network.h"

using namespace relite::lite;

namespace {

using State = Network::State;
using enum Network::When;

std::shared_ptr<Network> Find(LiteNetwork network) { return Handles<Network>().Find(network); }

template <typename Body>
int With(LiteNetwork network, Network::When when, const Body& body) {
  return Guard([&] { Find(network)->With(when, body); });
}

template <typename T, typename Get>
int Report(LiteNetwork network, Network::When when, T* result, const Get& get) {
  return With(network, when, [&](const State& state) {
    T& out = Need(result, "result");
    out = get(state);
  });
}

// Keeps the change only if the result is valid.
template <typename Change>
int Configure(LiteNetwork network, const Change& change) {
  return With(network, kBeforeLoad, [&](State& state) {
    Config config = state.config;
    change(config);
    RequireValid(config);
    state.config = std::move(config);
  });
}

void RequireCpu(const Config& config, const char* feature) {
  Require(config.device_type == LITE_CPU, feature, " is only for a network on the CPU");
}

const Port* FindPort(const std::vector<Port>& ports, std::string_view name) {
  const auto found = std::ranges::find(ports, name, [](const Port& port) { return port.io.name; });
  return found != ports.end() ? &*found : nullptr;
}

const Port& FindPort(const Session& session, const char* name, LiteTensorPhase phase) {
  constexpr const char* kKinds[] = {"input or output", "input", "output"};
  Require(static_cast<unsigned>(phase) <= LITE_OUTPUT, int{phase}, " is not a LiteTensorPhase");
  Need(name, "name");
  const Port* port = phase != LITE_OUTPUT ? FindPort(session.inputs(), name) : nullptr;
  if (port == nullptr && phase != LITE_INPUT) port = FindPort(session.outputs(), name);
  Require(port != nullptr, "the model has no ", kKinds[phase], " named '", name, "'");
  return *port;
}

const char* NameAt(const std::vector<Port>& ports, const char* kind, size_t index) {
  Require(index < ports.size(), "there is no ", kind, " ", index, "; the count is ", ports.size());
  return ports[index].io.name;
}

void ReportNames(const std::vector<const char*>& all, size_t* count, const char** names) {
  if (count != nullptr) *count = all.size();
  if (names != nullptr) std::ranges::copy(all, names);
}

template <typename Callback, typename... User>
int SetAsync(LiteNetwork network, Callback callback, User... user) {
  return Guard([&] {
    Need(callback, "callback");
    Find(network)->SetAsyncCallback([=] { callback(user...); });
  });
}

template <typename Callback, typename... User>
int SetIoCallback(LiteNetwork network, IoCallback State::* slot, Callback callback, User... user) {
  return With(network, kAnyTime, [&](State& state) {
    const IoCallback call = [=](const LiteIO* ios, const LiteTensor* tensors, size_t count) {
      callback(ios, tensors, count, user...);
    };
    state.*slot = callback != nullptr ? call : nullptr;
  });
}

// Found now, and not by every later forward.
void RequireWritableFolder(const std::filesystem::path& folder) {
  std::error_code error;
  Require(std::filesystem::is_directory(folder, error) && access(folder.c_str(), W_OK) == 0, "'",
          folder.string(), "' is not a folder that can be written to");
}

}  // namespace

const LiteOptions default_option = kDefaultOptions;
const LiteIO default_io = {.is_host = 1, .io_type = LITE_IO_VALUE};

LiteNetworkIO* default_network_io() {
  static LiteNetworkIO io = {};
  return &io;
}

int LITE_make_default_network(LiteNetwork* network) {
  return Guard([&] {
    LiteNetwork& out = Need(network, "network");
    out = Handles<Network>().Add(std::make_shared<Network>(Config()));
  });
}

int LITE_destroy_network(LiteNetwork network) {
  return Guard([&] {
    // The handle goes last, as the callbacks that Close waits for may use it.
    if (const auto found = Handles<Network>().FindOrNull(network)) found->Close();
    Handles<Network>().Remove(network);
  });
}

int LITE_set_device_id(LiteNetwork network, int device_id) {
  return Configure(network, [&](Config& config) { config.device_id = device_id; });
}

int LITE_set_stream_id(LiteNetwork network, int stream_id) {
  return Configure(network, [&](Config& config) { config.stream_id = stream_id; });
}

int LITE_set_cpu_threads_number(LiteNetwork network, size_t threads) {
  return Configure(network, [&](Config& config) {
    RequireCpu(config, "a number of threads");
    if (threads > 1) config.threads = threads;
  });
}

int LITE_set_cpu_inplace_mode(LiteNetwork network) {
  return Configure(network, [](Config& config) {
    RequireCpu(config, "inplace mode");
    config.inplace = true;
  });
}

int LITE_extra_configure(LiteNetwork network, LiteExtraConfig extra) {
  return Configure(network, [&](Config& config) {
    config.ignores_pack_options = extra.disable_configure_by_model_info != 0;
  });
}

int LITE_set_memory_allocator(LiteNetwork network, LiteAllocate allocate, LiteFree release) {
  return With(network, kBeforeLoad, [&](State& state) {
    state.choices.allocator =
        std::make_shared<Allocator>(&Need(allocate, "allocate"), &Need(release, "release"));
  });
}

int LITE_share_runtime_memroy(LiteNetwork destination, LiteNetwork source) {
  return Guard([&] {
    const auto [arena, device_type] = Find(source)->With(kAnyTime, [](const State& state) {
      return std::pair(state.choices.arena, state.config.device_type);
    });
    Find(destination)->With(kBeforeLoad, [&](State& state) {
      Require(state.config.device_type == device_type,
              "networks on different devices cannot share memory");
      state.choices.arena = arena;
    });
  });
}

int LITE_use_tensorrt(LiteNetwork network) {
  return With(network, kBeforeLoad, [](State&) { WarnOfTensorRt(); });
}

int LITE_enable_global_layout_transform(LiteNetwork network) {
  return Configure(network, [](Config& config) { config.keeps_model_bytes = true; });
}

int LITE_load_model_from_path(LiteNetwork network, const char* path) {
  return Guard([&] { Find(network)->Load(Source::Path(path)); });
}

int LITE_load_model_from_mem(LiteNetwork network, void* bytes, size_t size) {
  return Guard([&] { Find(network)->Load(Source::Memory(bytes, size)); });
}

int LITE_shared_weight_with_network(LiteNetwork destination, LiteNetwork source) {
  return Guard([&] {
    Find(destination)->ShareWeights(Find(source)->With(kAfterLoad, [](const State& state) {
      return state.session->model();
    }));
  });
}

int LITE_get_io_tensor(LiteNetwork network, const char* name, LiteTensorPhase phase,
                       LiteTensor* tensor) {
  return Report(network, kAfterLoad, tensor, [&](const State& state) {
    return FindPort(*state.session, name, phase).tensor.handle();
  });
}

int LITE_get_discrete_tensor(LiteNetwork network, const char* name, size_t item,
                             LiteTensorPhase phase, LiteTensor* tensor) {
  return Report(network, kAfterLoad, tensor, [&](const State& state) {
    Require(phase == LITE_INPUT, "the phase of a discrete tensor must be LITE_INPUT");
    const auto& items = FindPort(*state.session, name, phase).items;
    Require(!items.empty(), "'", name, "' is not the config's discrete_input_name");
    Require(item < items.size(), "there is no batch item ", item, "; the count is ", items.size());
    return items[item].handle();
  });
}

int LITE_get_input_name(LiteNetwork network, size_t index, const char** name) {
  return Report(network, kAfterLoad, name, [&](const State& state) {
    return NameAt(state.session->inputs(), "input", index);
  });
}

int LITE_get_output_name(LiteNetwork network, size_t index, const char** name) {
  return Report(network, kAfterLoad, name, [&](const State& state) {
    return NameAt(state.session->outputs(), "output", index);
  });
}

int LITE_get_all_input_name(LiteNetwork network, size_t* count, const char** names) {
  return With(network, kAnyTime, [&](const State& state) {
    std::vector<const char*> all;
    if (state.session) {
      for (const Port& input : state.session->inputs()) all.push_back(input.io.name);
    }
    ReportNames(all, count, names);
  });
}

int LITE_get_all_output_name(LiteNetwork network, size_t* count, const char** names) {
  return Guard([&] { ReportNames(Find(network)->OutputNames(), count, names); });
}

int LITE_forward(LiteNetwork network) {
  return Guard([&] { Find(network)->Forward(); });
}

int LITE_wait(LiteNetwork network) {
  return Guard([&] { Find(network)->Wait(); });
}

int LITE_set_async_callback(LiteNetwork network, LiteAsyncCallback callback) {
  return SetAsync(network, callback);
}

int LITE_set_async_callback_with_userdata(LiteNetwork network, LiteAsyncCallbackWithData callback,
                                          void* user) {
  return SetAsync(network, callback, user);
}

int LITE_set_start_callback(LiteNetwork network, LiteStartCallback callback) {
  return SetIoCallback(network, &State::on_start, callback);
}

int LITE_set_start_callback_with_userdata(LiteNetwork network, LiteStartCallbackWithData callback,
                                          void* user) {
  return SetIoCallback(network, &State::on_start, callback, user);
}

int LITE_set_finish_callback(LiteNetwork network, LiteFinishCallback callback) {
  return SetIoCallback(network, &State::on_finish, callback);
}

int LITE_set_finish_callback_with_userdata(LiteNetwork network, LiteFinishCallbackWithData callback,
                                           void* user) {
  return SetIoCallback(network, &State::on_finish, callback, user);
}

int LITE_set_runtime_thread_affinity(LiteNetwork network, LiteThreadAffinityCallback callback) {
  return With(network, kAfterLoad, [&](State& state) {
    RequireCpu(state.config, "thread affinity");
    state.choices.affinity =
        std::make_shared<LiteThreadAffinityCallback>(&Need(callback, "callback"));
  });
}

int LITE_set_network_algo_policy(LiteNetwork network, LiteAlgoSelectStrategy strategy) {
  return With(network, kAnyTime, [&](State& state) { state.choices.strategy = strategy; });
}

int LITE_set_network_algo_fastrun_config(LiteNetwork network, unsigned int,
                                         int binary_equal_between_batch) {
  return With(network, kAnyTime, [&](State& state) {
    if (binary_equal_between_batch != 0) RequireCpu(state.config, "binary_equal_between_batch");
    state.choices.equal_batch_items = binary_equal_between_batch != 0;
  });
}

int LITE_set_network_algo_workspace_limit(LiteNetwork network, size_t bytes) {
  return With(network, kAnyTime, [&](State& state) { state.choices.workspace_limit = bytes; });
}

int LITE_get_device_type(LiteNetwork network, LiteDeviceType* device_type) {
  return Report(network, kAnyTime, device_type,
                [](const State& state) { return state.config.device_type; });
}

int LITE_get_device_id(LiteNetwork network, int* device_id) {
  return Report(network, kAnyTime, device_id, [](const State& state) {
    // MegEngine's ids for the calling thread, alone or with a pool.
    if (state.config.inplace) return state.config.threads > 1 ? -1025 : -1024;
    return state.config.device_id;
  });
}

int LITE_get_stream_id(LiteNetwork network, int* stream_id) {
  return Report(network, kAnyTime, stream_id,
                [](const State& state) { return state.config.stream_id; });
}

int LITE_get_cpu_threads_number(LiteNetwork network, size_t* threads) {
  return Report(network, kAnyTime, threads,
                [](const State& state) { return state.config.threads; });
}

int LITE_is_cpu_inplace_mode(LiteNetwork network, int* is_inplace) {
  return Report(network, kAnyTime, is_inplace,
                [](const State& state) { return state.config.inplace; });
}

int LITE_get_model_extra_info(LiteNetwork network, const char** text, int* size) {
  return With(network, kAnyTime, [&](const State& state) {
    std::tie(Need(text, "text"), Need(size, "size")) =
        std::pair(state.extra_info, static_cast<int>(std::strlen(state.extra_info)));
  });
}

int LITE_enable_profile_performance(LiteNetwork network, const char* path) {
  return With(network, kAnyTime, [&](State& state) {
    const std::filesystem::path file = std::filesystem::absolute(NeedText(path, "path"));
    RequireWritableFolder(file.parent_path());
    Require(!std::filesystem::is_directory(file), "'", path, "' is a folder");
    state.recording.profile_path = file;
  });
}

int LITE_enable_io_txt_dump(LiteNetwork network, const char* path) {
  return With(network, kAnyTime, [&](State& state) {
    state.recording.text_dump = std::make_shared<File>(NeedText(path, "path"), File::Mode::kWrite);
    state.recording.binary_dump_folder.clear();
  });
}

int LITE_enable_io_bin_dump(LiteNetwork network, const char* folder) {
  return With(network, kAnyTime, [&](State& state) {
    RequireWritableFolder(NeedText(folder, "folder"));
    state.recording.binary_dump_folder = std::filesystem::absolute(folder);
    state.recording.text_dump = nullptr;
  });
}

int LITE_dump_layout_transform_model(LiteNetwork network, const char* path) {
  return With(network, kAfterLoad, [&](const State& state) {
    WriteModel(*state.session->model(), state.config, NeedText(path, "path"));
  });
}

int LITE_get_static_memory_alloc_info(LiteNetwork network, const char*) {
  return With(network, kAfterLoad,
              [](State&) { Fail("Relite does not write MegEngine's memory visualisation"); });
}
