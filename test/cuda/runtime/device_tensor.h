#pragma once

#include "dnn/core/plugin_loader.h"
#include "lite/runtime/tensor_ref.h"

namespace relite::test {

// A row-major float32 tensor on device 0, which starts `skipped` floats into its allocation.
struct DeviceTensor {
  explicit DeviceTensor(const Tensor& values, int64_t skipped = 0) {
    const Device& device = OpenCudaDevice(0);
    memory = device.allocate(values.type().bytes() + skipped * 4);
    ref = {values.type(), RowMajorStrides(values.shape()), memory.get() + skipped * 4, &device};
    CopyTensor(TensorRef::Of(values), ref);
  }

  Buffer memory;
  TensorRef ref;
};

}  // namespace relite::test
