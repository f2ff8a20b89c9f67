// ONNX's element types and values, as Relite's.
#pragma once

#include "dnn/core/tensor.h"
#include "lite/formats/onnx/messages.h"

namespace relite::onnx {

// These throw kUnsupported for types and kinds of storage that Relite lacks.
DType DTypeOf(int64_t element_type);
TensorType TypeOf(const PortMessage& port);
Tensor ValueOf(const TensorMessage& tensor);

}  // namespace relite::onnx
