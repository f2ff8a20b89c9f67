// Stored element types and values, as Relite's.
#pragma once

#include "dnn/core/tensor.h"
#include "lite/formats/mge/dump.h"

namespace relite::mge {

// The operator whose tensor describes an input of the graph.
inline constexpr std::string_view kInputOperator = "Host2DeviceCopy";

// These throw kUnsupported for an element type that Relite lacks.
DType DTypeOf(fb::ElementType type);
TensorType TypeOf(const StoredTensor& tensor);
Tensor ValueOf(const StoredTensor& tensor);

}  // namespace relite::mge
