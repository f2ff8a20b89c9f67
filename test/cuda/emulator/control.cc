#include "test/cuda/emulator/machine.h"

namespace relite::emulator {
namespace {

template <typename Body>
auto Locked(const Body& body) {
  const std::lock_guard lock(Machine::Get().mutex);
  return body(Machine::Get());
}

template <auto kField, typename Value>
void Set(Value value) {
  Locked([&](Machine& machine) { machine.*kField = value; });
}

cudaStream_t AsStream(void* queue) { return static_cast<cudaStream_t>(queue); }

void ReadCounters(EmulatorCounters* counters) {
  Locked([&](Machine& machine) {
    *counters = machine.counters;
    counters->live_device_bytes = machine.memory.device_bytes();
    counters->live_objects += machine.memory.pinned_count();
  });
}

void FailNext(const char* function, int status) {
  Locked([&](Machine& machine) {
    machine.planned_failures[function] = static_cast<cudaError_t>(status);
  });
}

void* CreateQueue() {
  cudaStream_t queue = nullptr;
  return cudaStreamCreateWithFlags(&queue, cudaStreamNonBlocking) == cudaSuccess ? queue : nullptr;
}

int64_t PendingWork(void* stream) {
  return Locked([&](Machine& machine) -> int64_t {
    const Queue* queue = machine.Find(AsStream(stream));
    return queue != nullptr ? std::ssize(queue->items) : -1;
  });
}

void* Allocate(int64_t bytes) {
  void* start = nullptr;
  return cudaMalloc(&start, bytes) == cudaSuccess ? start : nullptr;
}

int Enqueue(void* queue, int (*run)(void*), void* state, void (*dispose)(void*)) {
  const std::shared_ptr<void> owned(state, dispose != nullptr ? dispose : +[](void*) {});
  return Locked([&](Machine& machine) {
    return machine.Launch(
        AsStream(queue), [run, owned](bool) { return static_cast<cudaError_t>(run(owned.get())); });
  });
}

int IsDeviceMemory(const void* start, int64_t bytes) {
  return Locked([&](Machine& machine) { return machine.memory.IsDevice(start, bytes); });
}

constexpr EmulatorControl kControl = {
    .read_counters = ReadCounters,
    .set_memory_limit = Set<&Machine::memory_limit>,
    .set_driver_version = Set<&Machine::driver_version>,
    .set_device_count = Set<&Machine::device_count>,
    .set_compute_capability = Set<&Machine::compute_capability>,
    .fail_next = FailNext,
    .create_queue = CreateQueue,
    .drain_queue = [](void* queue) -> int { return cudaStreamSynchronize(AsStream(queue)); },
    .destroy_queue = [](void* queue) { cudaStreamDestroy(AsStream(queue)); },
    .pending_work = PendingWork,
    .allocate = Allocate,
    .release = [](void* memory) { cudaFree(memory); },
    .copy = [](void* to, const void* from, int64_t bytes, void* queue) -> int {
      return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, AsStream(queue));
    },
    .current_device = CurrentDevice,
    .set_current_device = [](int id) -> int { return cudaSetDevice(id); },
    .last_error = []() -> int { return ThisThread().last_error; },
    .enqueue = Enqueue,
    .is_device_memory = IsDeviceMemory,
    .forbid_during_capture = []() -> int {
      return Locked([](Machine&) { return Machine::ForbidDuringCapture(); });
    },
};

}  // namespace
}  // namespace relite::emulator

extern "C" [[gnu::visibility("default")]] const EmulatorControl* relite_emulator() {
  return &relite::emulator::kControl;
}
