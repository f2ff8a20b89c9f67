// ONNX model files.
#pragma once

#include "lite/formats/bytes.h"
#include "lite/formats/model_file.h"

namespace relite::onnx {

// Whether `bytes` start as a model does, however they go on.
bool MayBeModel(Bytes bytes);
ModelFile Read(Bytes bytes, const ReadOptions& options);

}  // namespace relite::onnx
