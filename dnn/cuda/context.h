// Makes a device current for a while, and frees what belongs to it.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <functional>
#include <memory>

namespace relite::cuda {

// The driver's threads and locks do not survive a fork, so this comes before any call into it.
void RequireNoFork();

// Restores the driver's context rather than the runtime's device number: cudaSetDevice(0) would
// create a context, and take memory, on a card that the thread never used.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context);
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  CUcontext saved_ = nullptr;
  CUcontext entered_;
};

// The device's primary context, which every user of the runtime in the process shares. It serves
// one thread at a time.
CUcontext PrimaryContext(int id);

// Calls `release` in the context, even while the thread is recording. It does nothing in a
// forked child or once the process has begun to unload CUDA, and logs the first other failure.
void Release(CUcontext context, const std::function<cudaError_t()>& release) noexcept;

template <typename T>
std::shared_ptr<T> Own(CUcontext context, T* object, cudaError_t (*destroy)(T*)) {
  return {object,
          [context, destroy](T* owned) { Release(context, [&] { return destroy(owned); }); }};
}

// For host objects whose destructors may call NVIDIA's libraries.
template <typename T>
std::shared_ptr<T> MakeInContext(CUcontext context, T value) {
  return Own<T>(context, new T(std::move(value)), [](T* owned) {
    delete owned;
    return cudaSuccess;
  });
}

}  // namespace relite::cuda
