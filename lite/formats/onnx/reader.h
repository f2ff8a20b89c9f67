// ONNX model files.
#pragma once

#include "lite/formats/bytes.h"
#include "lite/formats/model_file.h"
#include "lite/formats/read_file.h"

namespace relite::onnx {

// Whether `bytes` start as a model does, however they go on.
bool MayBeModel(Bytes bytes);
// Reads a file that may be a model, and sets the elements of its large tensors aside.
void SetRawDataAside(LoadingFile& file);
// `folder` holds the external weights. It is null for a model that does not come from a file.
ModelFile Read(Bytes bytes, const ReadOptions& options, const std::filesystem::path* folder);

struct KnownOperator {
  std::string_view domain;
  std::string_view name;
  int64_t oldest_opset;  // 1 unless its early definitions are refused.
};

// Every operator that has an importer.
std::vector<KnownOperator> KnownOperators();

}  // namespace relite::onnx
