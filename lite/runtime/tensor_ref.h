// A strided tensor in memory that someone else owns.
#pragma once

#include "dnn/core/device.h"
#include "dnn/core/strides.h"
#include "dnn/core/tensor.h"

namespace relite {

struct TensorRef {
  TensorType type;
  Dims strides;
  void* data = nullptr;            // The first element.
  const Device* device = nullptr;  // Null for host memory.

  static TensorRef Of(const Tensor& tensor) {
    return {tensor.type(), RowMajorStrides(tensor.shape()), tensor.data()};
  }
};

// Whether the two may share an element. It is exact for tensors without gaps, and for two slices
// of one array's rows or columns.
bool MayOverlap(const TensorRef& a, const TensorRef& b);

// Both have one type and shape, on any devices. It has finished when it returns. A `stream` is of
// the device in question, and puts the copy after the work that is enqueued there.
void CopyTensor(const TensorRef& from, const TensorRef& to,
                std::shared_ptr<const Stream> stream = nullptr);

// The same into a new row-major tensor on the host.
Tensor CopyToHost(const TensorRef& from, std::shared_ptr<const Stream> stream = nullptr);

}  // namespace relite
