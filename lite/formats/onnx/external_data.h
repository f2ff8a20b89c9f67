// Tensors whose elements lie in a file beside the model.
#pragma once

#include "dnn/core/tensor.h"
#include "lite/formats/onnx/messages.h"

namespace relite::onnx {

// Throws kIo if the file cannot be read, and kUnsupported for a model that has no folder.
Tensor ReadExternal(const ExternalData& external, const TensorType& type);

}  // namespace relite::onnx
