// The parts of ONNX's messages that Relite reads, as plain structs. They point into the file's
// bytes and into ModelMessage::arena.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "lite/formats/bytes.h"

namespace relite::onnx {

struct TensorMessage {
  std::string_view name;
  int32_t element_type = 0;
  std::span<const int64_t> shape;
  bool external = false;
  bool segmented = false;
  // The elements: packed if `stride` is 0, and otherwise one in each `stride` bytes, as the typed
  // fields widen narrow types.
  Bytes data;
  int stride = 0;
};

// A lone number is a list of one. std::monostate stands for the kinds that no importer reads.
using AttributeValue = std::variant<std::monostate, std::vector<int64_t>, std::vector<float>,
                                    std::string_view, TensorMessage>;

struct AttributeMessage {
  std::string_view name;
  AttributeValue value;
};

struct GraphMessage;

struct NodeMessage {
  std::string_view name;
  std::string_view domain;  // Empty for the default one.
  std::string_view type;
  std::vector<std::string_view> inputs;  // An empty name leaves an optional one out.
  std::vector<std::string_view> outputs;
  std::vector<AttributeMessage> attributes;
  std::vector<GraphMessage> subgraphs;
};

struct PortMessage {
  std::string_view name;
  bool has_type = false;
  bool is_tensor = false;
  int32_t element_type = 0;
  std::optional<std::vector<int64_t>> shape;  // Free extents are kUnknown.
};

struct GraphMessage {
  std::vector<NodeMessage> nodes;
  std::vector<TensorMessage> initializers;
  bool has_sparse_initializers = false;
  std::vector<PortMessage> inputs;
  std::vector<PortMessage> outputs;
};

struct ModelMessage {
  std::string_view producer_name;
  std::string_view producer_version;
  std::map<std::string_view, int64_t> opsets;  // By domain.
  GraphMessage graph;
  std::shared_ptr<void> arena;
};

// Throws kInvalidModel unless `bytes` are a whole model. Nesting is bounded by the decoder.
ModelMessage ParseModel(Bytes bytes);

}  // namespace relite::onnx
