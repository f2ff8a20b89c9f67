#include "lite/formats/onnx/tensors.h"

#include <cstring>

#include "lite/formats/node_builder.h"

namespace relite::onnx {
namespace {

// By number: Relite's type, or the name of one that it lacks.
using ElementType = std::variant<DType, std::string_view>;
constexpr ElementType kElementTypes[] = {
    "undefined",      DType::kF32,  DType::kU8,       DType::kI8,   DType::kU16,  DType::kI16,
    DType::kI32,      DType::kI64,  "string",         DType::kBool, DType::kF16,  DType::kF64,
    DType::kU32,      DType::kU64,  "complex64",      "complex128", DType::kBF16, "float8e4m3fn",
    "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",       "float4e2m1",
    "float8e8m0",     "uint2",      "int2",
};

}  // namespace

DType DTypeOf(int64_t element_type) {
  if (element_type < 0 || element_type >= std::ssize(kElementTypes)) {
    Unsupported("element type ", element_type);
  }
  const ElementType& type = kElementTypes[element_type];
  if (const auto* name = std::get_if<std::string_view>(&type)) Unsupported("element type ", *name);
  return std::get<DType>(type);
}

TensorType TypeOf(const PortMessage& port) {
  Require(port.has_type, "it has no type");
  if (!port.is_tensor) Unsupported("a sequence, map, optional or sparse tensor");
  const DType dtype = DTypeOf(port.element_type);
  if (!port.shape) return TensorType::Unranked(dtype);
  const TensorType type = {dtype, Dims(*port.shape)};
  type.bytes();  // Refuses a shape that overflows.
  return type;
}

Tensor ValueOf(const TensorMessage& tensor) {
  if (tensor.external) {
    Unsupported("weights in an external file; save the model with its weights inside it");
  }
  if (tensor.segmented) Unsupported("a tensor stored in segments");
  const TensorType type = {DTypeOf(tensor.element_type), Dims(tensor.shape)};
  const int64_t size = SizeOf(type.dtype);
  if (tensor.stride == 0 || tensor.stride == size) return Tensor::FromBytes(type, tensor.data);

  // The low bytes of each widened element come first.
  const int64_t count = std::ssize(tensor.data) / tensor.stride;
  std::vector<std::byte> packed(count * size);
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(&packed[i * size], &tensor.data[i * tensor.stride], size);
  }
  return Tensor::FromBytes(type, packed);
}

}  // namespace relite::onnx
