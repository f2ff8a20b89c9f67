#include "cli/load_and_run/network.h"

#include <sched.h>

#include <algorithm>
#include <utility>

#include "cli/text.h"

namespace relite::cli {
namespace {

// By LiteDataType.
constexpr DLDataType kTypes[] = {{kDLFloat, 32, 1}, {kDLFloat, 16, 1}, {kDLInt, 32, 1},
                                 {kDLInt, 16, 1},   {kDLInt, 8, 1},    {kDLUInt, 8, 1},
                                 {kDLUInt, 32, 1},  {kDLUInt, 16, 1},  {kDLInt, 64, 1}};

// The affinity callback has no argument to carry them in.
std::span<const int> cores;

int PinThread(int thread_id) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cores[thread_id], &set);
  return sched_setaffinity(0, sizeof set, &set);
}

void RequireUsableCores(const Flags& flags) {
  if (std::ssize(flags.cores) != flags.threads) {
    Fail<UsageError>(
        "--multi-thread-core-ids lists {0} core(s), so it needs --multithread {0} or "
        "--multithread-default {0}",
        flags.cores.size());
  }
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) Fail("cannot list the usable cores");
  for (const int core : flags.cores) {
    if (core < 0 || core >= CPU_SETSIZE || !CPU_ISSET(core, &allowed)) {
      Fail<UsageError>("--multi-thread-core-ids: this process cannot use core {}", core);
    }
  }
}

LiteNetwork MakeNetwork(const Flags& flags) {
  LiteConfig config = *default_config();
  config.device_type = flags.cuda ? LITE_CUDA : LITE_CPU;
  config.options.fake_next_exec = flags.fake_first;
  LiteNetwork network = nullptr;
  ThrowIfLiteFailed(LITE_make_network_config(&network, config));
  return network;
}

void ConfigureBeforeLoad(LiteNetwork network, const Flags& flags) {
  if (flags.inplace) ThrowIfLiteFailed(LITE_set_cpu_inplace_mode(network));
  if (flags.threads > 0) ThrowIfLiteFailed(LITE_set_cpu_threads_number(network, flags.threads));
  if (flags.tune || flags.reproducible) {
    const int strategy = (flags.tune ? LITE_ALGO_PROFILE : LITE_ALGO_HEURISTIC) |
                         (flags.reproducible ? LITE_ALGO_REPRODUCIBLE : 0);
    ThrowIfLiteFailed(
        LITE_set_network_algo_policy(network, static_cast<LiteAlgoSelectStrategy>(strategy)));
  }
  if (flags.binary_equal_between_batch) {
    ThrowIfLiteFailed(LITE_set_network_algo_fastrun_config(network, 0, 1));
  }
  if (flags.workspace_limit) {
    ThrowIfLiteFailed(LITE_set_network_algo_workspace_limit(network, *flags.workspace_limit));
  }
  if (!flags.model_dump.empty()) ThrowIfLiteFailed(LITE_enable_global_layout_transform(network));
}

// A packed model's info overrides the configuration, which must not quietly undo a flag.
void RequireFlagsHold(LiteNetwork network, const Flags& flags) {
  LiteDeviceType device = LITE_CPU;
  size_t threads = 0;
  ThrowIfLiteFailed(LITE_get_device_type(network, &device));
  if (flags.cuda && device != LITE_CUDA) Fail("--cuda: the packed model's info asks for the CPU");
  if ((flags.cpu || flags.inplace) && device != LITE_CPU) {
    Fail("the flags ask for the CPU, but the packed model's info for another device");
  }
  if (flags.threads == 0) return;
  ThrowIfLiteFailed(LITE_get_cpu_threads_number(network, &threads));
  if (std::cmp_not_equal(threads, flags.threads)) {
    Fail("--multithread {}: the packed model's info asks for {} thread(s)", flags.threads, threads);
  }
}

std::vector<NetworkPort> ListPorts(LiteNetwork network, LiteTensorPhase phase) {
  const auto list = phase == LITE_INPUT ? LITE_get_all_input_name : LITE_get_all_output_name;
  size_t count = 0;
  ThrowIfLiteFailed(list(network, &count, nullptr));
  std::vector<const char*> names(count);
  ThrowIfLiteFailed(list(network, nullptr, names.data()));
  std::vector<NetworkPort> ports(count);
  for (size_t i = 0; i < count; ++i) {
    ports[i].name = names[i];
    ThrowIfLiteFailed(LITE_get_io_tensor(network, names[i], phase, &ports[i].handle));
  }
  return ports;
}

LiteLayout LayoutOf(LiteTensor tensor) {
  LiteLayout layout;
  ThrowIfLiteFailed(LITE_get_tensor_layout(tensor, &layout));
  return layout;
}

// A packed model's info can keep a port on the device.
DLTensor ViewOf(LiteTensor tensor, DLDataType dtype, Shape& shape) {
  DLTensor view = {.device = kHost,
                   .ndim = static_cast<int32_t>(shape.size()),
                   .dtype = dtype,
                   .shape = shape.data()};
  LiteDeviceType device = LITE_CPU;
  int is_pinned = 0;
  ThrowIfLiteFailed(LITE_get_tensor_memory(tensor, &view.data));
  ThrowIfLiteFailed(LITE_get_tensor_device_type(tensor, &device));
  ThrowIfLiteFailed(LITE_is_pinned_host(tensor, &is_pinned));
  if (device == LITE_CUDA && !is_pinned) {
    int id = 0;
    ThrowIfLiteFailed(LITE_get_tensor_device_id(tensor, &id));
    view.device = {kDLCUDA, std::max(id, 0)};
  }
  return view;
}

}  // namespace

void ThrowIfLiteFailed(int status) {
  if (status != 0) throw std::runtime_error(LITE_get_last_error());
}

DLDataType NetworkPort::dtype() const { return kTypes[LayoutOf(handle).data_type]; }

Shape NetworkPort::shape() const {
  const LiteLayout layout = LayoutOf(handle);
  return {layout.shapes, layout.shapes + layout.ndim};
}

Tensor NetworkPort::Read() const {
  Shape extents = shape();
  return Tensor::CopyOf(ViewOf(handle, dtype(), extents));
}

void NetworkPort::Write(const Tensor& value) const {
  // This API shows bool as uint8.
  const DLDataType given = value.dtype().code == kDLBool ? kTypes[LITE_UINT8] : value.dtype();
  if (given.code != dtype().code || given.bits != dtype().bits) {
    Fail("input {} takes {}, not {}", Quoted(name), DTypeName(dtype()), DTypeName(value.dtype()));
  }
  Shape extents = value.shape().empty() ? Shape{1} : value.shape();
  if (extents.size() > LAYOUT_MAX_DIM) {
    Fail("input {} has {} axes, but the limit is {}", Quoted(name), extents.size(), LAYOUT_MAX_DIM);
  }
  LiteLayout layout = LayoutOf(handle);
  layout.ndim = extents.size();
  std::ranges::copy(extents, layout.shapes);
  ThrowIfLiteFailed(LITE_set_tensor_layout(handle, layout));
  const DLTensor destination = ViewOf(handle, given, extents);
  DLTensor source = destination;
  source.device = kHost;
  source.data = value.data();
  ThrowIfFailed(relite_tensor_copy(&destination, &source));
}

Network::Network(const Flags& flags) : handle_(MakeNetwork(flags), LITE_destroy_network) {
  ConfigureBeforeLoad(handle(), flags);
  ThrowIfLiteFailed(LITE_load_model_from_path(handle(), flags.model.c_str()));
  RequireFlagsHold(handle(), flags);
  if (!flags.cores.empty())
    ThrowIfLiteFailed(LITE_set_runtime_thread_affinity(handle(), PinThread));
  inputs_ = ListPorts(handle(), LITE_INPUT);
  outputs_ = ListPorts(handle(), LITE_OUTPUT);
  std::ranges::sort(inputs_, {}, &NetworkPort::name);
}

void ConfigureProcess(const Flags& flags) {
  if (!flags.cores.empty()) RequireUsableCores(flags);
  cores = flags.cores;
  ThrowIfLiteFailed(LITE_set_log_level(flags.verbose ? DEBUG : WARN));
  if (!flags.tuning_cache.empty()) {
    ThrowIfLiteFailed(LITE_set_persistent_cache(flags.tuning_cache.c_str(), /*always_sync=*/0));
  }
}

}  // namespace relite::cli
