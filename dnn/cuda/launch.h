// What CUDA algorithms know about their device and stream, and how they start their own kernels.
#pragma once

#include <array>

#include "dnn/core/algorithm.h"
#include "dnn/cuda/kernels/kernel.h"

namespace relite::cuda {

struct Limits {
  int compute_capability;  // As in sm_90.
  int multiprocessors;
  int64_t threads_per_block;
  std::array<int64_t, 3> blocks;
  int64_t shared_bytes_per_block;
};

// Device::state.
struct DeviceState {
  int id;
  Limits limits;
};

// Stream::state. While `decline`, `workspace`, `cost`, `prepare` or a kernel runs, the stream's
// device is the thread's current one.
struct StreamState {
  void* queue;   // The cudaStream_t to enqueue on now. It changes, and may be recording.
  Fault* fault;  // Kernels can write here.
  // The vendor libraries' handles for this stream, made on first use outside a recording.
  std::shared_ptr<void> cudnn;
  std::shared_ptr<void> cublaslt;
};

inline const Limits& LimitsOf(const Handle& handle) {
  return static_cast<const DeviceState*>(handle.device->state)->limits;
}
inline StreamState& StateOf(const Handle& handle) {
  return *static_cast<StreamState*>(handle.stream->state);
}

// Null if the device can launch the grid, and otherwise a reason for `decline`.
const char* DeclineGrid(const Limits& limits, const Grid& grid, int64_t most_threads,
                        int64_t shared_bytes);

template <typename Body>
const char* DeclineGrid(const Handle& handle, const Grid& grid) {
  int64_t shared_bytes = 0;
  if constexpr (requires { typename Body::Shared; }) shared_bytes = sizeof(typename Body::Shared);
  return DeclineGrid(LimitsOf(handle), grid, Body::kMostThreads, shared_bytes);
}

// Blocks of 256 threads along x: a thread for each of `items`, up to a few full waves of the
// device. The body loops from GlobalIndex in steps of GlobalCount.
Grid GridForItems(const Handle& handle, int64_t items);

// Fails with kOutOfMemory or kDevice unless `status`, a cudaError_t, is success.
void Check(int status, const char* call);

template <typename Body>
void Launch(const Args& args, const Grid& grid, const Body& body) {
  if (const char* reason = DeclineGrid<Body>(args.handle, grid))
    Fail(ErrorCode::kInternal, "a kernel ", reason);
  Check(Enqueue(body, grid, StateOf(args.handle).queue), "a kernel launch");
}

}  // namespace relite::cuda
