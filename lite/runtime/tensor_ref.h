// A strided tensor in memory that someone else owns.
#pragma once

#include "dnn/core/strides.h"
#include "dnn/core/tensor.h"

namespace relite {

struct TensorRef {
  TensorType type;
  Dims strides;
  void* data = nullptr;  // The first element.

  static TensorRef Of(const Tensor& tensor) {
    return {tensor.type(), RowMajorStrides(tensor.shape()), tensor.data()};
  }

  bool HasSameForm(const TensorRef& other) const {
    return type == other.type && strides == other.strides;
  }
};

// Whether the two may share an element. It is exact for tensors without gaps, and for two slices
// of one array's rows or columns.
bool MayOverlap(const TensorRef& a, const TensorRef& b);

// Both have one type and shape.
void CopyTensor(const TensorRef& from, const TensorRef& to);

}  // namespace relite
