#include "test/cuda/emulator/machine.h"

#include <algorithm>
#include <utility>

#include "dnn/core/float_mode.h"

namespace relite::emulator {
namespace {

int64_t Setting(const char* variable, int64_t otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::atoll(text) : otherwise;
}

cudaError_t Obstacle(Machine& machine, std::string_view name) {
  if (const auto planned = machine.planned_failures.find(name);
      planned != machine.planned_failures.end())
    return machine.planned_failures.extract(planned).mapped();
  if (machine.driver_version < CUDART_VERSION / 1000 * 1000) return cudaErrorInsufficientDriver;
  return machine.device_count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

}  // namespace

ThreadState& ThisThread() {
  thread_local ThreadState state;
  return state;
}

Machine::Machine()
    : memory_limit(Setting("RELITE_EMULATOR_MEMORY_LIMIT", -1)),
      driver_version(static_cast<int>(Setting("RELITE_EMULATOR_DRIVER", CUDART_VERSION))),
      device_count(static_cast<int>(Setting("RELITE_EMULATOR_DEVICES", 2))),
      compute_capability(static_cast<int>(Setting("RELITE_EMULATOR_CAPABILITY", 90))) {}

Machine& Machine::Get() {
  static Machine& machine = *new Machine;
  return machine;
}

Queue& Machine::AddQueue() {
  Queue& queue = *queues_.emplace_back(std::make_shared<Queue>());
  queue.device = CurrentDevice();
  return queue;
}

cudaStream_t Machine::CreateQueue(bool blocking) {
  Queue& queue = AddQueue();
  queue.blocking = blocking;
  return reinterpret_cast<cudaStream_t>(&queue);
}

Queue* Machine::Find(cudaStream_t stream) {
  if (stream == nullptr) stream = cudaStreamLegacy;
  if (stream == cudaStreamLegacy || stream == cudaStreamPerThread) {
    Queue*& queue = default_queues_[{CurrentDevice(), stream}];
    if (queue == nullptr) {
      queue = &AddQueue();
      queue->legacy = stream == cudaStreamLegacy;
      queue->blocking = !queue->legacy;
    }
    return queue;
  }
  auto* queue = reinterpret_cast<Queue*>(stream);
  const bool known = std::any_of(queues_.rbegin(), queues_.rend(),
                                 [&](const auto& other) { return other.get() == queue; });
  return known && !queue->destroyed ? queue : nullptr;
}

cudaError_t Machine::Submit(cudaStream_t stream, Work work, std::vector<Point> after) {
  Queue* queue = Find(stream);
  if (queue == nullptr || queue->device != CurrentDevice()) return cudaErrorInvalidResourceHandle;
  if (queue->capture) {
    if (queue->capture->spoiled) return cudaErrorStreamCaptureInvalidated;
    queue->capture->graph.push_back(std::move(work));
    return cudaSuccess;
  }
  if (queue->blocking) after.push_back(Find(cudaStreamLegacy)->End());
  if (queue->legacy) {
    for (const auto& other : queues_) {
      if (!other->blocking || other->device != queue->device) continue;
      if (other->capture) {
        other->capture->spoiled = true;
        return cudaErrorStreamCaptureImplicit;
      }
      if (!other->items.empty()) after.push_back(other->End());
    }
  }
  queue->items.push_back({std::move(after), std::move(work)});
  return cudaSuccess;
}

cudaError_t Machine::Launch(cudaStream_t stream, Work work) {
  const cudaError_t status = Submit(stream, std::move(work));
  if (status == cudaSuccess && !Find(stream)->capture) ++counters.launches;
  return status;
}

void Machine::Run(const Point& point) {
  Queue& queue = *point.queue;
  while (queue.finished < point.count) {
    const Queue::Item item = std::move(queue.items.front());
    for (const Point& earlier : item.after) Run(earlier);
    const cudaError_t status = item.work(false);
    if (failure_ == cudaSuccess) failure_ = status;
    queue.items.pop_front();
    ++queue.finished;
  }
}

void Machine::RunMapped(const Point& point) {
  if (!point.queue || point.queue->finished >= point.count) return;
  const FloatMode mode(FloatMode::kStandard);  // A GPU keeps denormals.
  memory.SetAccessible(true);
  Run(point);
  memory.SetAccessible(false);
}

cudaError_t Machine::Wait(const Point& point) {
  ++counters.host_waits;
  RunMapped(point);
  return std::exchange(failure_, cudaSuccess);
}

void Machine::FinishAll() {
  // The newest first, so that work which relies on nothing but this comes out wrong.
  for (size_t i = queues_.size(); i-- > 0;) {
    if (!queues_[i]->items.empty()) RunMapped(queues_[i]->End());
  }
}

cudaError_t Machine::ForbidDuringCapture() {
  const ThreadState& thread = ThisThread();
  if (thread.capturing == nullptr || thread.capture_mode == cudaStreamCaptureModeRelaxed)
    return cudaSuccess;
  thread.capturing->capture->spoiled = true;
  return cudaErrorStreamCaptureUnsupported;
}

cudaError_t Call(std::string_view name, const std::function<cudaError_t(Machine&)>& body) {
  Machine& machine = Machine::Get();
  const std::lock_guard lock(machine.mutex);
  cudaError_t status = Obstacle(machine, name);
  if (status == cudaSuccess) status = body(machine);
  if (status != cudaSuccess) ThisThread().last_error = status;
  return status;
}

}  // namespace relite::emulator
