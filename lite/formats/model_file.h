// Bytes to graph, for every format that Relite reads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "dnn/ops/custom.h"
#include "lite/graph/graph.h"

namespace relite {

struct ReadOptions {
  // The caller's operators, by ONNX domain (empty for the default one) and name.
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const CustomKernel>> custom_ops;
  // Whether a MegEngine model's values are in MegEngine Lite's compressed form.
  bool compressed_weights = false;
};

struct UnsupportedOp {
  std::string name;    // As in `ModelFile::operators`.
  std::string reason;  // Empty if the operator is not known at all.
  int64_t count = 0;
  // The ONNX operator set, such as "ai.onnx" and 17. Empty and 0 for anything else.
  std::string domain;
  int64_t version = 0;
};

struct ModelFile {
  std::string format;    // Such as "MegEngine v2" or "ONNX, opset 17".
  std::string producer;  // The program that wrote it, if the file says.
  // How often each operator occurs, under the file's own names.
  std::map<std::string, int64_t> operators;
  std::vector<UnsupportedOp> unsupported;
  // Holds its own copy of the weights. If anything is unsupported, only the ports' names and
  // declared types are meaningful.
  Graph graph;
};

// These throw kIo for a file that cannot be read, kInvalidModel for one that is damaged or no
// model, and kUnsupported for a kind of file that Relite does not load. Unsupported operators are
// listed in the result instead. Only a model that is read from a file can have external weights.
ModelFile ReadModel(std::span<const std::byte> bytes, const ReadOptions& options);
ModelFile ReadModelFile(const std::filesystem::path& path, const ReadOptions& options);

struct TestValue {
  std::string name;
  Tensor tensor;
  double max_error = 0;  // For an expected output.
};

struct TestCase {
  std::vector<TestValue> inputs;
  std::vector<TestValue> expected;
};

// The cases that a MegEngine model was dumped with. Any other file has none.
std::vector<TestCase> ReadTestCases(std::span<const std::byte> bytes);

// Throws one kUnsupported error that names everything in `file.unsupported`.
void RequireSupported(const ModelFile& file);

}  // namespace relite
