#include "cli/arrays/tensor_proto.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <memory>
#include <new>

#include "cli/text.h"
#include "lite/formats/onnx/onnx.upb.h"

namespace relite::cli {
namespace {

struct ElementType {
  int32_t number;
  DLDataType dtype;
};

constexpr ElementType kElementTypes[] = {
    {onnx_TensorProto_BOOL, {kDLBool, 8, 1}},        {onnx_TensorProto_INT8, {kDLInt, 8, 1}},
    {onnx_TensorProto_INT16, {kDLInt, 16, 1}},       {onnx_TensorProto_INT32, {kDLInt, 32, 1}},
    {onnx_TensorProto_INT64, {kDLInt, 64, 1}},       {onnx_TensorProto_UINT8, {kDLUInt, 8, 1}},
    {onnx_TensorProto_UINT16, {kDLUInt, 16, 1}},     {onnx_TensorProto_UINT32, {kDLUInt, 32, 1}},
    {onnx_TensorProto_UINT64, {kDLUInt, 64, 1}},     {onnx_TensorProto_FLOAT16, {kDLFloat, 16, 1}},
    {onnx_TensorProto_FLOAT, {kDLFloat, 32, 1}},     {onnx_TensorProto_DOUBLE, {kDLFloat, 64, 1}},
    {onnx_TensorProto_BFLOAT16, {kDLBfloat, 16, 1}},
};

DLDataType DTypeOf(int32_t number) {
  const auto* type = std::ranges::find(kElementTypes, number, &ElementType::number);
  if (type == std::end(kElementTypes)) {
    Fail(
        "the ONNX tensor has element type {}; expected booleans, integers of 8 bits or more, or "
        "floats of 16 or more",
        number);
  }
  return type->dtype;
}

// The typed fields widen narrow elements, whose own bytes come first.
template <typename Wide>
std::string Narrowed(const Wide* (*field)(const onnx_TensorProto*, size_t*),
                     const onnx_TensorProto* proto, size_t element_size) {
  size_t count = 0;
  const Wide* elements = field(proto, &count);
  std::string bytes(count * element_size, '\0');
  for (size_t i = 0; i < count; ++i)
    std::memcpy(&bytes[i * element_size], &elements[i], element_size);
  return bytes;
}

std::string TypedField(const onnx_TensorProto* proto, size_t element_size) {
  switch (onnx_TensorProto_data_type(proto)) {
    case onnx_TensorProto_FLOAT:
      return Narrowed(onnx_TensorProto_float_data, proto, element_size);
    case onnx_TensorProto_DOUBLE:
      return Narrowed(onnx_TensorProto_double_data, proto, element_size);
    case onnx_TensorProto_INT64:
      return Narrowed(onnx_TensorProto_int64_data, proto, element_size);
    case onnx_TensorProto_UINT32:
    case onnx_TensorProto_UINT64:
      return Narrowed(onnx_TensorProto_uint64_data, proto, element_size);
    default:
      return Narrowed(onnx_TensorProto_int32_data, proto, element_size);
  }
}

Tensor ValueOf(const onnx_TensorProto* proto) {
  if (onnx_TensorProto_data_location(proto) == onnx_TensorProto_EXTERNAL) {
    Fail("the ONNX tensor keeps its values in another file");
  }
  // A sequence or an optional has its tensors where a tensor has its segment.
  if (onnx_TensorProto_has_segment(proto))
    Fail("the ONNX file holds a sequence, an optional or a segment, not a whole tensor");
  const DLDataType dtype = DTypeOf(onnx_TensorProto_data_type(proto));
  size_t rank = 0;
  const int64_t* extents = onnx_TensorProto_dims(proto, &rank);
  const Shape shape(extents, extents + rank);
  const upb_StringView raw = onnx_TensorProto_raw_data(proto);
  if (raw.size > 0) return Tensor::FromBytes(dtype, shape, {raw.data, raw.size});
  return Tensor::FromBytes(dtype, shape, TypedField(proto, dtype.bits / 8));
}

}  // namespace

std::optional<NamedTensor> DecodeTensorProto(std::string_view bytes) {
  if (bytes.size() > std::numeric_limits<int32_t>::max()) return std::nullopt;  // Protobuf's limit.
  const std::unique_ptr<upb_Arena, decltype(&upb_Arena_Free)> arena(upb_Arena_New(),
                                                                    upb_Arena_Free);
  if (!arena) throw std::bad_alloc();
  const onnx_TensorProto* proto = onnx_TensorProto_parse_ex(
      bytes.data(), bytes.size(), nullptr, kUpb_DecodeOption_AliasString, arena.get());
  if (proto == nullptr || !onnx_TensorProto_has_data_type(proto)) return std::nullopt;
  const upb_StringView name = onnx_TensorProto_name(proto);
  return NamedTensor{std::string(name.data, name.data + name.size), ValueOf(proto)};
}

}  // namespace relite::cli
