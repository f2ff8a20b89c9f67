// The functions of the CUDA runtime that the plug-in calls.
#include <cuda.h>

#include <cstring>
#include <utility>

#include "test/cuda/emulator/machine.h"

using namespace relite::emulator;

struct CUevent_st {
  int device;
  Point point;
};
struct CUgraph_st {
  Graph work;
};
struct CUgraphExec_st {
  int device;
  std::shared_ptr<const Graph> work;
};

namespace {

constexpr int64_t kDefaultMemoryLimit = int64_t{4} << 30;

// A context is its device's number plus one.
CUresult GetContext(CUcontext* context) {
  *context = reinterpret_cast<CUcontext>(intptr_t{ThisThread().device} + 1);
  return CUDA_SUCCESS;
}
CUresult SetContext(CUcontext context) {
  ThisThread().device = static_cast<int>(reinterpret_cast<intptr_t>(context) - 1);
  return CUDA_SUCCESS;
}

template <typename T>
cudaError_t Create(Machine& machine, T** handle, T object) {
  *handle = new T(std::move(object));
  ++machine.counters.live_objects;
  return cudaSuccess;
}

template <typename T>
cudaError_t Destroy(std::string_view name, T* object) {
  return Call(name, [&](Machine& machine) {
    if (object == nullptr) return cudaErrorInvalidValue;
    delete object;
    --machine.counters.live_objects;
    return cudaSuccess;
  });
}

// Calls `body` with the queue behind a handle.
cudaError_t CallOn(std::string_view name, cudaStream_t stream,
                   const std::function<cudaError_t(Machine&, Queue&)>& body) {
  return Call(name, [&](Machine& machine) {
    Queue* queue = machine.Find(stream);
    return queue != nullptr ? body(machine, *queue) : cudaErrorInvalidResourceHandle;
  });
}

cudaError_t Spoil(Queue& queue) {
  queue.capture->spoiled = true;
  return cudaErrorStreamCaptureUnsupported;
}

cudaError_t Nothing(bool) { return cudaSuccess; }

std::pair<const char*, const char*> Texts(cudaError_t error) {
  switch (error) {
    case cudaErrorInvalidValue:
      return {"cudaErrorInvalidValue", "invalid argument"};
    case cudaErrorMemoryAllocation:
      return {"cudaErrorMemoryAllocation", "out of memory"};
    case cudaErrorInvalidConfiguration:
      return {"cudaErrorInvalidConfiguration", "invalid launch configuration"};
    case cudaErrorInvalidResourceHandle:
      return {"cudaErrorInvalidResourceHandle", "a handle is dead or another device's"};
    case cudaErrorIllegalAddress:
      return {"cudaErrorIllegalAddress", "an address is not the device's"};
    case cudaErrorLaunchFailure:
      return {"cudaErrorLaunchFailure", "a kernel failed"};
    case cudaErrorStreamCaptureUnsupported:
      return {"cudaErrorStreamCaptureUnsupported", "not permitted during capture"};
    case cudaErrorStreamCaptureInvalidated:
      return {"cudaErrorStreamCaptureInvalidated", "an earlier error spoiled the capture"};
    default:
      return {"cudaErrorUnknown", "an emulated failure"};
  }
}

}  // namespace

// Errors

const char* cudaGetErrorName(cudaError_t error) { return Texts(error).first; }
const char* cudaGetErrorString(cudaError_t error) { return Texts(error).second; }
cudaError_t cudaGetLastError() { return std::exchange(ThisThread().last_error, cudaSuccess); }

// Devices

cudaError_t cudaDriverGetVersion(int* version) {
  const std::lock_guard lock(Machine::Get().mutex);
  *version = Machine::Get().driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function, unsigned,
                                             unsigned long long,
                                             cudaDriverEntryPointQueryResult* found) {
  return Call(__func__, [&](Machine&) {
    *function = std::strcmp(symbol, "cuCtxGetCurrent") == 0   ? reinterpret_cast<void*>(GetContext)
                : std::strcmp(symbol, "cuCtxSetCurrent") == 0 ? reinterpret_cast<void*>(SetContext)
                                                              : nullptr;
    *found = *function ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return Call(__func__, [&](Machine& machine) {
    *count = machine.device_count;
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int device) {
  return Call(__func__, [&](Machine& machine) {
    if (device < 0 || device >= machine.device_count) return cudaErrorInvalidDevice;
    ThisThread().device = device;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* card, int device) {
  return Call(__func__, [&](Machine& machine) {
    if (device < 0 || device >= machine.device_count) return cudaErrorInvalidDevice;
    *card = {.name = "Emulated GPU"};
    card->major = machine.compute_capability / 10;
    card->minor = machine.compute_capability % 10;
    card->multiProcessorCount = 4;  // So few that small cases make threads loop.
    card->maxThreadsPerBlock = kThreadsPerBlock;
    std::ranges::copy(kBlocks, card->maxGridSize);
    card->sharedMemPerBlock = kSharedBytesPerBlock;
    return cudaSuccess;
  });
}

// Memory

cudaError_t cudaMalloc(void** start, size_t bytes) {
  return Call(__func__, [&](Machine& machine) {
    if (const cudaError_t status = Machine::ForbidDuringCapture()) return status;
    *start = nullptr;
    if (bytes == 0) return cudaSuccess;
    const int64_t limit = machine.memory_limit < 0 ? kDefaultMemoryLimit : machine.memory_limit;
    if (std::cmp_less_equal(bytes, limit - machine.memory.device_bytes()))
      *start = machine.memory.AllocateDevice(bytes);
    ++machine.counters.allocations;
    return *start != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

cudaError_t cudaHostAlloc(void** start, size_t bytes, unsigned) {
  return Call(__func__, [&](Machine& machine) {
    if (const cudaError_t status = Machine::ForbidDuringCapture()) return status;
    *start = machine.memory.AllocatePinned(bytes);
    ++machine.counters.allocations;
    return *start != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

cudaError_t cudaFree(void* start) {
  return Call(__func__, [&](Machine& machine) {
    if (const cudaError_t status = Machine::ForbidDuringCapture()) return status;
    machine.FinishAll();
    return !start || machine.memory.FreeDevice(start) ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaFreeHost(void* start) {
  return Call(__func__, [&](Machine& machine) {
    if (const cudaError_t status = Machine::ForbidDuringCapture()) return status;
    machine.FinishAll();
    return !start || machine.memory.FreePinned(start) ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned flags) {
  return Call(__func__, [&](Machine& machine) {
    *on_device = on_host;
    return flags == 0 && machine.memory.IsPinned(on_host, 1) ? cudaSuccess : cudaErrorInvalidValue;
  });
}

// The manual allows, but does not promise, that a copy of pageable memory is done on return.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return CallOn(__func__, stream, [&](Machine& machine, Queue& queue) {
    const Memory& memory = machine.memory;
    const bool to_device = memory.IsDeviceAddress(to);
    const bool from_device = memory.IsDeviceAddress(from);
    const cudaMemcpyKind actual =
        from_device ? (to_device ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost)
                    : (to_device ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost);
    if (kind != actual && kind != cudaMemcpyDefault) return cudaErrorInvalidValue;
    for (const void* side : {static_cast<const void*>(to), from}) {
      if (side == nullptr || (memory.IsDeviceAddress(side) && !memory.IsDevice(side, bytes)))
        return cudaErrorInvalidValue;
      if (queue.capture && !memory.IsDeviceAddress(side) && !memory.IsPinned(side, bytes))
        return Spoil(queue);
    }
    return machine.Submit(stream, [=, &counters = machine.counters](bool) {
      std::memcpy(to, from, bytes);
      if (actual == cudaMemcpyHostToDevice) counters.uploaded_bytes += static_cast<int64_t>(bytes);
      if (actual == cudaMemcpyDeviceToHost)
        counters.downloaded_bytes += static_cast<int64_t>(bytes);
      return cudaSuccess;
    });
  });
}

// Streams and events

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return Call(__func__, [&](Machine& machine) {
    *stream = machine.CreateQueue(flags != cudaStreamNonBlocking);
    ++machine.counters.live_objects;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return CallOn(__func__, stream, [&](Machine& machine, Queue& queue) {
    queue.destroyed = true;
    --machine.counters.live_objects;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return CallOn(__func__, stream, [&](Machine&, Queue& queue) {
    *device = queue.device;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return CallOn(__func__, stream, [&](Machine& machine, Queue& queue) {
    if (queue.capture) return Spoil(queue);
    if (const cudaError_t status = Machine::ForbidDuringCapture()) return status;
    // The legacy stream also waits for the blocking ones.
    if (const cudaError_t status = queue.legacy ? machine.Submit(stream, Nothing) : cudaSuccess)
      return status;
    return machine.Wait(queue.End());
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return Call(__func__,
              [&](Machine& machine) { return Create(machine, event, {CurrentDevice()}); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return Destroy(__func__, event); }

// The plug-in records no events in a graph, so the emulator takes none.
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return CallOn(__func__, stream, [&](Machine& machine, Queue& queue) {
    if (queue.capture) return Spoil(queue);
    if (event->device != queue.device) return cudaErrorInvalidResourceHandle;
    if (const cudaError_t status = machine.Submit(stream, Nothing)) return status;
    event->point = queue.End();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return CallOn(__func__, stream, [&](Machine& machine, Queue& queue) {
    if (queue.capture) return Spoil(queue);
    const Point& point = event->point;
    const bool is_over = !point.queue || point.queue->finished >= point.count;
    return is_over ? cudaSuccess : machine.Submit(stream, Nothing, {point});
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return Call(__func__, [&](Machine& machine) {
    if (const cudaError_t status = Machine::ForbidDuringCapture()) return status;
    return machine.Wait(event->point);
  });
}

// Graphs

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return Call(__func__, [&](Machine&) {
    std::swap(*mode, ThisThread().capture_mode);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return CallOn(__func__, stream, [&](Machine&, Queue& queue) {
    if (queue.legacy) return cudaErrorStreamCaptureUnsupported;
    if (queue.capture) return cudaErrorIllegalState;
    if (mode != cudaStreamCaptureModeThreadLocal || ThisThread().capturing != nullptr)
      return cudaErrorNotSupported;  // By the emulator.
    queue.capture = Queue::Capture();
    ThisThread().capturing = &queue;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return CallOn(__func__, stream, [&](Machine& machine, Queue& queue) {
    *graph = nullptr;
    if (!queue.capture) return cudaErrorIllegalState;
    if (ThisThread().capturing != &queue) return cudaErrorStreamCaptureWrongThread;
    ThisThread().capturing = nullptr;
    Queue::Capture capture = *std::exchange(queue.capture, std::nullopt);
    if (capture.spoiled) return cudaErrorStreamCaptureInvalidated;
    ++machine.counters.recordings;
    return Create(machine, graph, {std::move(capture.graph)});
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long) {
  return Call(__func__, [&](Machine& machine) {
    return Create(machine, executable, {CurrentDevice(), std::make_shared<Graph>(graph->work)});
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return CallOn(__func__, stream, [&](Machine& machine, Queue& queue) {
    if (queue.capture) return Spoil(queue);
    if (executable->device != queue.device) return cudaErrorInvalidResourceHandle;
    ++machine.counters.replays;
    return machine.Submit(stream, [graph = executable->work](bool) {
      for (const Work& work : *graph) {
        if (const cudaError_t status = work(true)) return status;
      }
      return cudaSuccess;
    });
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return Destroy(__func__, graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return Destroy(__func__, graph); }
