// The plug-in's entry point and its devices.
#include <map>
#include <mutex>
#include <vector>

#include "dnn/core/build_id.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/memory.h"
#include "dnn/cuda/requirements.h"
#include "dnn/cuda/stream.h"

namespace relite::cuda {
namespace {

constexpr int kOldestCapability = 80;

// Like the devices, this is never destroyed: other threads may run while the process exits.
auto& Requirements() {
  static auto& requirements = *new std::vector<std::string (*)()>;
  return requirements;
}

std::string VersionText(int version) { return StrCat(version / 1000, ".", version % 1000 / 10); }

int DriverVersion() {
  int version = 0;
  Check(cudaDriverGetVersion(&version), "cudaDriverGetVersion");
  return version;
}

int DeviceCount() {
  RequireNoFork();
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  cudaGetLastError();
  if (status == cudaErrorStubLibrary)
    Fail(ErrorCode::kDevice, "no NVIDIA driver was found: libcuda.so.1 is the toolkit's stub");
  if (status == cudaErrorInsufficientDriver) {
    const int driver = DriverVersion();
    if (driver == 0)
      Fail(ErrorCode::kDevice, "no NVIDIA driver was found: libcuda.so.1 cannot be loaded");
    Fail(ErrorCode::kDevice, "the NVIDIA driver is too old: it supports CUDA ", VersionText(driver),
         ", and CUDA 13 needs release 580 or later");
  }
  if (status != cudaErrorNoDevice) Check(status, "starting the NVIDIA driver");
  Fail(ErrorCode::kDevice,
       "no CUDA device was found: the driver sees no GPU, or CUDA_VISIBLE_DEVICES hides them all");
}

template <typename Result, typename... Parameters>
Sealed<Result(Parameters...)> Scoped(CUcontext context, Sealed<Result(Parameters...)> function) {
  return [context, function = std::move(function)](Parameters... arguments) {
    const ContextScope scope(context);
    return function(arguments...);
  };
}

// The same algorithm, with the context current in all of its code.
Algorithm Scoped(CUcontext context, Algorithm algorithm) {
  algorithm.decline = Scoped(context, algorithm.decline);
  algorithm.input_layout = Scoped(context, algorithm.input_layout);
  algorithm.workspace = Scoped(context, algorithm.workspace);
  algorithm.cost = Scoped(context, algorithm.cost);
  algorithm.prepare = [context, prepare = algorithm.prepare](const Problem& problem) -> Kernel {
    const ContextScope scope(context);
    return [context, kernel = MakeInContext(context, prepare(problem))](const Args& args) {
      const ContextScope running(context);
      (*kernel)(args);
    };
  };
  return algorithm;
}

class CudaDevice {
 public:
  explicit CudaDevice(int id) {
    cudaDeviceProp card = {};
    Check(cudaGetDeviceProperties(&card, id), "cudaGetDeviceProperties");
    const int capability = 10 * card.major + card.minor;
    const std::string name = StrCat(static_cast<const char*>(card.name), " (sm_", capability, ")");
    if (capability < kOldestCapability) {
      Fail(ErrorCode::kDevice, "CUDA device ", id, ", ", name, ", is too old: sm_",
           kOldestCapability, " or later is needed");
    }
    state_ = {id,
              {.compute_capability = capability,
               .multiprocessors = card.multiProcessorCount,
               .threads_per_block = card.maxThreadsPerBlock,
               .blocks = {card.maxGridSize[0], card.maxGridSize[1], card.maxGridSize[2]},
               .shared_bytes_per_block = static_cast<int64_t>(card.sharedMemPerBlock)}};
    context_ = PrimaryContext(id);

    const ContextScope scope(context_);
    std::vector<std::string> parts;
    for (const auto load : Requirements()) parts.push_back(load());
    std::ranges::sort(parts);  // Link order must not matter.
    parts.insert(parts.begin(), {name, StrCat("driver ", VersionText(DriverVersion())),
                                 StrCat("runtime ", VersionText(CUDART_VERSION))});
    parts.push_back(StrCat("build ", kReliteBuildId));

    table_ = {.id = id,
              .description = Join(parts),
              .allocate = [this](int64_t bytes) { return AllocateDevice(context_, bytes); },
              .allocate_pinned = [this](int64_t bytes) { return AllocatePinned(context_, bytes); },
              .make_stream = [this] { return MakeStream(context_, state_.id); },
              .algorithms = [this](std::string_view op_name) { return Algorithms(op_name); },
              .state = &state_};
  }

  const Device& table() const { return table_; }

 private:
  std::span<const Algorithm> Algorithms(std::string_view op_name) {
    RequireNoFork();
    const std::lock_guard lock(mutex_);
    auto found = algorithms_.find(op_name);
    if (found == algorithms_.end()) {
      std::vector<Algorithm> scoped;
      for (const Algorithm& algorithm : AlgorithmsOf(op_name))
        scoped.push_back(Scoped(context_, algorithm));
      found = algorithms_.emplace(op_name, std::move(scoped)).first;
    }
    return found->second;
  }

  DeviceState state_;
  CUcontext context_;
  Device table_;
  std::mutex mutex_;
  std::map<std::string, std::vector<Algorithm>, std::less<>> algorithms_;
};

const Device* Open(int id) {
  static std::mutex mutex;
  static auto& devices = *new std::map<int, CudaDevice>;
  const int count = DeviceCount();
  if (id < 0 || id >= count) {
    Fail(ErrorCode::kDevice, "there is no CUDA device ", id, ": this machine has ", count,
         ", numbered from 0");
  }
  const std::lock_guard lock(mutex);
  return &devices.try_emplace(id, id).first->second.table();
}

}  // namespace

void AddRequirement(std::string (*load)()) { Requirements().push_back(load); }

}  // namespace relite::cuda

extern "C" [[gnu::visibility("default")]] const relite::Plugin* relite_plugin(
    const char** build_id) {
  static const auto* plugin = new relite::Plugin{relite::cuda::DeviceCount, relite::cuda::Open};
  *build_id = kReliteBuildId;
  return plugin;
}
