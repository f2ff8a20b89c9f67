// The parts of ONNX's messages that Relite reads, as plain structs. They point into the file's
// bytes and into ModelMessage::arena.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "dnn/core/tensor.h"
#include "lite/formats/bytes.h"

namespace relite::onnx {

// Messages hold an empty name for it.
inline constexpr std::string_view kDefaultDomain = "ai.onnx";

struct ExternalData {
  const std::filesystem::path* folder = nullptr;  // Null unless the model comes from a file.
  std::string_view location;
  std::optional<std::string_view> offset;  // In bytes, as decimal text.
  std::optional<std::string_view> length;
};

struct TensorMessage {
  std::string_view name;
  int32_t element_type = 0;
  std::span<const int64_t> shape;
  std::optional<ExternalData> external;
  bool segmented = false;
  // The elements: packed if `stride` is 0, and otherwise one in each `stride` bytes, as the typed
  // fields widen narrow types.
  Bytes data;
  int stride = 0;
  // Of a sparse tensor, the values and their indices, in place of `data`.
  std::vector<TensorMessage> sparse;
  // Filled on first use, so that a function or subgraph which is imported again shares its weights.
  std::shared_ptr<Tensor> loaded = std::make_shared<Tensor>();
};

struct GraphMessage;
using GraphAttribute = std::shared_ptr<const GraphMessage>;

// A lone number is a list of one. std::monostate stands for the kinds that no importer reads.
using AttributeValue =
    std::variant<std::monostate, std::vector<int64_t>, std::vector<float>, std::string_view,
                 std::vector<std::string_view>, TensorMessage, GraphAttribute>;

struct AttributeMessage {
  std::string_view name;
  AttributeValue value;
  // If not empty, the value is that of this attribute of the function around the node.
  std::string_view reference;
};

struct NodeMessage {
  std::string_view name;
  std::string_view domain;  // Empty for the default one.
  std::string_view type;
  std::string_view overload;             // Tells apart functions of one name.
  std::vector<std::string_view> inputs;  // An empty name leaves an optional one out.
  std::vector<std::string_view> outputs;
  std::vector<AttributeMessage> attributes;
};

std::vector<const GraphMessage*> SubgraphsOf(const NodeMessage& node);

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
  std::vector<PortMessage> inputs;
  std::vector<PortMessage> outputs;
};

using Opsets = std::map<std::string_view, int64_t>;  // By domain.

struct FunctionMessage {
  GraphMessage body;  // Its ports have only names.
  Opsets opsets;
  std::vector<AttributeMessage> defaults;
};

struct ModelMessage {
  std::string_view producer_name;
  std::string_view producer_version;
  Opsets opsets;
  GraphMessage graph;
  // By domain, name and overload.
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, FunctionMessage>
      functions;
  std::shared_ptr<void> arena;
};

// Throws kInvalidModel unless `bytes` are a whole model. Nesting is bounded by the decoder.
// `folder` is where external data lies, or null, and must outlive the result.
ModelMessage ParseModel(Bytes bytes, const std::filesystem::path* folder);

}  // namespace relite::onnx
