// Device::allocate and Device::allocate_pinned.
#pragma once

#include "dnn/core/memory.h"
#include "dnn/cuda/context.h"

namespace relite::cuda {

// Freeing either kind waits for the device's work in flight.
Buffer AllocateDevice(CUcontext context, int64_t bytes);
// Kernels can address this memory too.
Buffer AllocatePinned(CUcontext context, int64_t bytes);

}  // namespace relite::cuda
