// Defines Enqueue, for .cu files alone: for the GPU under nvcc, and otherwise for the emulator.
#pragma once

#include <type_traits>

#include "dnn/cuda/kernels/kernel.h"

#ifndef __CUDACC__
#include "dnn/cuda/kernels/emulated.h"
#endif

namespace relite::cuda {

#ifdef __CUDACC__
// Without __grid_constant__, a body that indexes its own arrays is copied for each thread.
template <typename Body>
__global__ void __launch_bounds__(Body::kMostThreads) RunBody(const __grid_constant__ Body body) {
  const Thread thread = {threadIdx.x, blockDim.x, blockIdx.x, blockIdx.y,
                         blockIdx.z,  gridDim.x,  gridDim.y,  gridDim.z};
  if constexpr (requires { typename Body::Shared; }) {
    __shared__ typename Body::Shared shared;
    body(thread, shared);
  } else {
    body(thread);
  }
}
#endif

template <typename Body>
int Enqueue(const Body& body, const Grid& grid, void* stream) {
  static_assert(std::is_trivially_copyable_v<Body>);
  static_assert(sizeof(Body) <= 4096, "more than every driver takes as a kernel's parameters");
#ifdef __CUDACC__
  void* arguments[] = {const_cast<Body*>(&body)};
  return cudaLaunchKernel(RunBody<Body>, dim3(grid.x, grid.y, grid.z), dim3(grid.threads),
                          arguments, 0, static_cast<cudaStream_t>(stream));
#else
  return EnqueueEmulated(Erase(body), grid, stream);
#endif
}

}  // namespace relite::cuda
