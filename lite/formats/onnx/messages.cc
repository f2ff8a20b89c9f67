#include "lite/formats/onnx/messages.h"

#include <functional>
#include <limits>
#include <new>

#include "dnn/core/dims.h"
#include "lite/formats/onnx/onnx.upb.h"
#include "lite/formats/onnx/reader.h"

namespace relite::onnx {
namespace {

[[noreturn]] void FailDamaged(std::string_view cause) {
  Fail(ErrorCode::kInvalidModel, "the ONNX model is truncated or damaged: ", cause);
}

std::string_view Text(upb_StringView text) { return {text.data, text.size}; }

std::string_view Domain(upb_StringView text) {
  return Text(text) == kDefaultDomain ? "" : Text(text);
}

// A repeated field, through its generated accessor.
template <typename Element, typename Message>
std::span<const Element> List(const Element* (*field)(const Message*, size_t*),
                              const Message* message) {
  size_t size = 0;
  const Element* elements = field(message, &size);
  return {elements, size};
}

template <typename Element, typename Convert>
auto ConvertAll(std::span<const Element> elements, const Convert& convert) {
  std::vector<decltype(convert(elements.front()))> converted;
  converted.reserve(elements.size());
  for (const Element& element : elements) converted.push_back(convert(element));
  return converted;
}

template <typename Element>
std::vector<Element> ToVector(std::span<const Element> elements) {
  return {elements.begin(), elements.end()};
}

using Folder = const std::filesystem::path*;

// The optional checksum is not verified.
ExternalData ReadExternalData(Folder folder, const onnx_TensorProto* proto) {
  ExternalData external = {folder};
  for (const onnx_StringStringEntryProto* entry : List(onnx_TensorProto_external_data, proto)) {
    const std::string_view key = Text(onnx_StringStringEntryProto_key(entry));
    const std::string_view value = Text(onnx_StringStringEntryProto_value(entry));
    if (key == "location") external.location = value;
    if (key == "offset") external.offset = value;
    if (key == "length") external.length = value;
  }
  return external;
}

TensorMessage ReadTensor(Folder folder, const onnx_TensorProto* proto) {
  TensorMessage tensor = {
      .name = Text(onnx_TensorProto_name(proto)),
      .element_type = onnx_TensorProto_data_type(proto),
      .shape = List(onnx_TensorProto_dims, proto),
      .segmented = onnx_TensorProto_has_segment(proto),
      .data = std::as_bytes(std::span(Text(onnx_TensorProto_raw_data(proto)))),
  };
  if (onnx_TensorProto_data_location(proto) == onnx_TensorProto_EXTERNAL)
    tensor.external = ReadExternalData(folder, proto);
  if (!tensor.data.empty()) return tensor;
  const auto use = [&](auto field) {
    const auto elements = List(field, proto);
    tensor.data = std::as_bytes(elements);
    tensor.stride = sizeof elements.front();
  };
  switch (tensor.element_type) {
    case onnx_TensorProto_FLOAT:
      use(onnx_TensorProto_float_data);
      break;
    case onnx_TensorProto_DOUBLE:
      use(onnx_TensorProto_double_data);
      break;
    case onnx_TensorProto_INT64:
      use(onnx_TensorProto_int64_data);
      break;
    case onnx_TensorProto_UINT32:
    case onnx_TensorProto_UINT64:
      use(onnx_TensorProto_uint64_data);
      break;
    default:
      use(onnx_TensorProto_int32_data);
  }
  return tensor;
}

TensorMessage ReadSparseTensor(Folder folder, const onnx_SparseTensorProto* proto) {
  if (proto == nullptr || !onnx_SparseTensorProto_has_values(proto) ||
      !onnx_SparseTensorProto_has_indices(proto)) {
    FailDamaged("a sparse tensor lacks its values or indices");
  }
  const TensorMessage values = ReadTensor(folder, onnx_SparseTensorProto_values(proto));
  return {.name = values.name,
          .element_type = values.element_type,
          .shape = List(onnx_SparseTensorProto_dims, proto),
          .sparse = {values, ReadTensor(folder, onnx_SparseTensorProto_indices(proto))}};
}

GraphMessage ReadGraph(Folder folder, const onnx_GraphProto* proto);

AttributeValue ReadAttributeValue(Folder folder, const onnx_AttributeProto* proto) {
  switch (onnx_AttributeProto_type(proto)) {
    case onnx_AttributeProto_INT:
      return std::vector<int64_t>{onnx_AttributeProto_i(proto)};
    case onnx_AttributeProto_INTS:
      return ToVector(List(onnx_AttributeProto_ints, proto));
    case onnx_AttributeProto_FLOAT:
      return std::vector<float>{onnx_AttributeProto_f(proto)};
    case onnx_AttributeProto_FLOATS:
      return ToVector(List(onnx_AttributeProto_floats, proto));
    case onnx_AttributeProto_STRING:
      return Text(onnx_AttributeProto_s(proto));
    case onnx_AttributeProto_STRINGS:
      return ConvertAll(List(onnx_AttributeProto_strings, proto), Text);
    case onnx_AttributeProto_TENSOR:
      if (!onnx_AttributeProto_has_t(proto)) FailDamaged("an attribute lacks its tensor");
      return ReadTensor(folder, onnx_AttributeProto_t(proto));
    case onnx_AttributeProto_SPARSE_TENSOR:
      return ReadSparseTensor(folder, onnx_AttributeProto_sparse_tensor(proto));
    case onnx_AttributeProto_GRAPH:
      if (!onnx_AttributeProto_has_g(proto)) FailDamaged("an attribute lacks its graph");
      return std::make_shared<const GraphMessage>(ReadGraph(folder, onnx_AttributeProto_g(proto)));
    default:
      return {};
  }
}

AttributeMessage ReadAttribute(Folder folder, const onnx_AttributeProto* proto) {
  AttributeMessage attribute = {.name = Text(onnx_AttributeProto_name(proto)),
                                .reference = Text(onnx_AttributeProto_ref_attr_name(proto))};
  if (attribute.reference.empty()) attribute.value = ReadAttributeValue(folder, proto);
  return attribute;
}

NodeMessage ReadNode(Folder folder, const onnx_NodeProto* proto) {
  return {
      .name = Text(onnx_NodeProto_name(proto)),
      .domain = Domain(onnx_NodeProto_domain(proto)),
      .type = Text(onnx_NodeProto_op_type(proto)),
      .overload = Text(onnx_NodeProto_overload(proto)),
      .inputs = ConvertAll(List(onnx_NodeProto_input, proto), Text),
      .outputs = ConvertAll(List(onnx_NodeProto_output, proto), Text),
      .attributes =
          ConvertAll(List(onnx_NodeProto_attribute, proto), std::bind_front(ReadAttribute, folder)),
  };
}

// Some exporters write -1 for a free extent.
int64_t ReadExtent(const onnx_TensorShapeProto_Dimension* proto) {
  if (!onnx_TensorShapeProto_Dimension_has_dim_value(proto)) return kUnknown;
  return std::max(onnx_TensorShapeProto_Dimension_dim_value(proto), kUnknown);
}

PortMessage ReadPort(const onnx_ValueInfoProto* proto) {
  PortMessage port = {Text(onnx_ValueInfoProto_name(proto))};
  const onnx_TypeProto* type = onnx_ValueInfoProto_type(proto);
  port.has_type =
      type != nullptr && onnx_TypeProto_value_case(type) != onnx_TypeProto_value_NOT_SET;
  port.is_tensor = port.has_type && onnx_TypeProto_has_tensor_type(type);
  if (!port.is_tensor) return port;
  const onnx_TypeProto_Tensor* tensor = onnx_TypeProto_tensor_type(type);
  port.element_type = onnx_TypeProto_Tensor_elem_type(tensor);
  if (const onnx_TensorShapeProto* shape = onnx_TypeProto_Tensor_shape(tensor)) {
    port.shape = ConvertAll(List(onnx_TensorShapeProto_dim, shape), ReadExtent);
  }
  return port;
}

GraphMessage ReadGraph(Folder folder, const onnx_GraphProto* proto) {
  GraphMessage graph = {
      .nodes = ConvertAll(List(onnx_GraphProto_node, proto), std::bind_front(ReadNode, folder)),
      .initializers =
          ConvertAll(List(onnx_GraphProto_initializer, proto), std::bind_front(ReadTensor, folder)),
      .inputs = ConvertAll(List(onnx_GraphProto_input, proto), ReadPort),
      .outputs = ConvertAll(List(onnx_GraphProto_output, proto), ReadPort),
  };
  for (const onnx_SparseTensorProto* sparse : List(onnx_GraphProto_sparse_initializer, proto))
    graph.initializers.push_back(ReadSparseTensor(folder, sparse));
  return graph;
}

Opsets ReadOpsets(std::span<const onnx_OperatorSetIdProto* const> protos) {
  Opsets opsets;
  for (const onnx_OperatorSetIdProto* proto : protos)
    opsets[Domain(onnx_OperatorSetIdProto_domain(proto))] = onnx_OperatorSetIdProto_version(proto);
  return opsets;
}

FunctionMessage ReadFunction(Folder folder, const onnx_FunctionProto* proto) {
  const auto port_named = [](upb_StringView name) { return PortMessage{Text(name)}; };
  return {
      .body = {.nodes = ConvertAll(List(onnx_FunctionProto_node, proto),
                                   std::bind_front(ReadNode, folder)),
               .inputs = ConvertAll(List(onnx_FunctionProto_input, proto), port_named),
               .outputs = ConvertAll(List(onnx_FunctionProto_output, proto), port_named)},
      .opsets = ReadOpsets(List(onnx_FunctionProto_opset_import, proto)),
      .defaults = ConvertAll(List(onnx_FunctionProto_attribute_proto, proto),
                             std::bind_front(ReadAttribute, folder)),
  };
}

// Decoding can take a hundred times the file's size, so it has to count against the memory limit,
// which operator new sees to. An arena never resizes a block.
void* AllocateBlock(upb_alloc*, void* block, size_t, size_t bytes, size_t* granted) {
  if (granted != nullptr) *granted = bytes;
  if (bytes > 0) return ::operator new(bytes, std::nothrow);
  ::operator delete(block);
  return nullptr;
}

const onnx_ModelProto* Decode(Bytes bytes, upb_Arena* arena) {
  if (bytes.size() > std::numeric_limits<int32_t>::max()) FailDamaged("it exceeds 2 GiB");
  onnx_ModelProto* proto = arena == nullptr ? nullptr : onnx_ModelProto_new(arena);
  const upb_DecodeStatus status =
      proto == nullptr
          ? kUpb_DecodeStatus_OutOfMemory
          : upb_Decode(reinterpret_cast<const char*>(bytes.data()), bytes.size(),
                       reinterpret_cast<upb_Message*>(proto), &onnx__ModelProto_msg_init, nullptr,
                       kUpb_DecodeOption_AliasString, arena);
  switch (status) {
    case kUpb_DecodeStatus_Ok:
      return proto;
    case kUpb_DecodeStatus_OutOfMemory:
      Fail(ErrorCode::kOutOfMemory, "out of memory while reading the ONNX model");
    case kUpb_DecodeStatus_MaxDepthExceeded:
      FailDamaged("its messages nest too deeply");
    default:
      FailDamaged("its messages are incomplete or malformed");
  }
}

}  // namespace

// Writers put fields in the order of their numbers, so a model starts with its IR version and
// then a later field of ModelProto.
bool MayBeModel(Bytes bytes) {
  constexpr char kIrVersionTag = 0x08;
  constexpr std::string_view kLaterTags = "\x12\x1a\x22\x28\x32\x3a\x42";
  const std::string_view text = AsText(bytes);
  if (text.size() < 3 || text[0] != kIrVersionTag) return false;
  const auto version = static_cast<uint8_t>(text[1]);
  return 0 < version && version < 0x80 && kLaterTags.find(text[2]) != kLaterTags.npos;
}

std::vector<const GraphMessage*> SubgraphsOf(const NodeMessage& node) {
  std::vector<const GraphMessage*> subgraphs;
  for (const AttributeMessage& attribute : node.attributes) {
    if (const auto* graph = std::get_if<GraphAttribute>(&attribute.value))
      subgraphs.push_back(graph->get());
  }
  return subgraphs;
}

ModelMessage ParseModel(Bytes bytes, const std::filesystem::path* folder) {
  static upb_alloc allocator = {AllocateBlock};
  const std::shared_ptr<upb_Arena> arena(upb_Arena_Init(nullptr, 0, &allocator),
                                         [](upb_Arena* made) {
                                           if (made != nullptr) upb_Arena_Free(made);
                                         });
  const onnx_ModelProto* proto = Decode(bytes, arena.get());
  if (!onnx_ModelProto_has_graph(proto)) FailDamaged("it has no graph");
  ModelMessage model = {
      .producer_name = Text(onnx_ModelProto_producer_name(proto)),
      .producer_version = Text(onnx_ModelProto_producer_version(proto)),
      .opsets = ReadOpsets(List(onnx_ModelProto_opset_import, proto)),
      .graph = ReadGraph(folder, onnx_ModelProto_graph(proto)),
      .arena = arena,
  };
  for (const onnx_FunctionProto* function : List(onnx_ModelProto_functions, proto)) {
    const std::tuple key = {Domain(onnx_FunctionProto_domain(function)),
                            Text(onnx_FunctionProto_name(function)),
                            Text(onnx_FunctionProto_overload(function))};
    if (!model.functions.emplace(key, ReadFunction(folder, function)).second)
      FailDamaged("it defines a function twice");
  }
  if (model.opsets.empty()) FailDamaged("it names no operator set");
  return model;
}

}  // namespace relite::onnx
