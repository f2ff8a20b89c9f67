#include "dnn/cuda/memory.h"

#include "dnn/cuda/launch.h"

namespace relite::cuda {

Buffer AllocateDevice(CUcontext context, int64_t bytes) {
  const ContextScope scope(context);
  void* start = nullptr;
  // No bytes would give a null pointer.
  const cudaError_t status = cudaMalloc(&start, std::max<int64_t>(bytes, 1));
  InContext([&] { return StrCat("cannot allocate ", bytes, " bytes of device memory"); },
            [&] { Check(status, "cudaMalloc"); });
  return {Own(context, start, cudaFree), static_cast<std::byte*>(start)};
}

Buffer AllocatePinned(CUcontext context, int64_t bytes) {
  const ContextScope scope(context);
  void* start = nullptr;
  // Unlike cudaMalloc, this promises no alignment.
  const cudaError_t status = cudaHostAlloc(&start, static_cast<size_t>(bytes) + kDeviceAlignment,
                                           cudaHostAllocPortable | cudaHostAllocMapped);
  InContext([&] { return StrCat("cannot allocate ", bytes, " bytes of pinned memory"); },
            [&] { Check(status, "cudaHostAlloc"); });
  const auto address = reinterpret_cast<intptr_t>(start);
  return {Own(context, start, cudaFreeHost),
          static_cast<std::byte*>(start) + (RoundUp(address, kDeviceAlignment) - address)};
}

}  // namespace relite::cuda
