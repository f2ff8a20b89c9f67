#include "dnn/cuda/launch.h"

#include <cuda_runtime_api.h>

namespace relite::cuda {

const char* DeclineGrid(const Limits& limits, const Grid& grid, int64_t most_threads,
                        int64_t shared_bytes) {
  if (std::min({grid.x, grid.y, grid.z, grid.threads}) < 1) return "has an empty grid";
  if (grid.threads > std::min(most_threads, limits.threads_per_block))
    return "needs more threads in a block than it can have";
  if (grid.x > limits.blocks[0] || grid.y > limits.blocks[1] || grid.z > limits.blocks[2])
    return "needs more blocks than the device can launch";
  if (shared_bytes > limits.shared_bytes_per_block)
    return "needs more shared memory than a block can have";
  return nullptr;
}

Grid GridForItems(const Handle& handle, int64_t items) {
  constexpr int64_t kThreads = 256;
  constexpr int64_t kBlocksPerMultiprocessor = 32;  // Four waves of 2,048 resident threads.
  const int64_t most = kBlocksPerMultiprocessor * LimitsOf(handle).multiprocessors;
  return {.x = std::clamp<int64_t>(CeilDiv(items, kThreads), 1, most), .threads = kThreads};
}

void Check(int status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the runtime would keep reporting it.
  const auto error = static_cast<cudaError_t>(status);
  Fail(error == cudaErrorMemoryAllocation ? ErrorCode::kOutOfMemory : ErrorCode::kDevice, call,
       " failed: ", cudaGetErrorString(error), " (", cudaGetErrorName(error), ")");
}

}  // namespace relite::cuda
