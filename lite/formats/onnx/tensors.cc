#include "lite/formats/onnx/tensors.h"

#include <cstring>

#include "lite/formats/node_builder.h"
#include "lite/formats/onnx/external_data.h"
#include "lite/formats/read_file.h"

namespace relite::onnx {
namespace {

// By number: Relite's type, or the name of one that it lacks.
using ElementType = std::variant<DType, std::string_view>;
constexpr ElementType kElementTypes[] = {
    "undefined",      DType::kF32,  DType::kU8,       DType::kI8,   DType::kU16,  DType::kI16,
    DType::kI32,      DType::kI64,  "string",         DType::kBool, DType::kF16,  DType::kF64,
    DType::kU32,      DType::kU64,  "complex64",      "complex128", DType::kBF16, "float8e4m3fn",
    "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",       "float4e2m1",
    "float8e8m0",     "uint2",      "int2",           "float6e2m3", "float6e3m2",
};

Tensor FromStored(const TensorType& type, Bytes data, int stride) {
  const int64_t size = SizeOf(type.dtype);
  if (stride == 0 || stride == size) return CopyWeights(type, data);

  // The low bytes of each widened element come first.
  const int64_t count = std::ssize(data) / stride;
  std::vector<std::byte> packed(count * size);
  for (int64_t i = 0; i < count; ++i) std::memcpy(&packed[i * size], &data[i * stride], size);
  return CopyWeights(type, packed);
}

// Each value has either one row-major position, or a row of coordinates.
Tensor FromSparse(const TensorType& type, const Tensor& values, const Tensor& indices) {
  // A few bytes of a file can ask for any size.
  constexpr int64_t kMostBytes = 1 << 30;
  if (type.bytes() > kMostBytes) Unsupported("a sparse tensor of more than 1 GiB when dense");
  const int64_t count = values.count();
  const bool is_flat = indices.shape() == Dims{count};
  Require(is_flat || indices.shape() == Dims{count, type.rank()}, "the indices ", indices.type(),
          " do not suit ", count, " values of a sparse ", type, " tensor");
  const Dims bounds = is_flat ? Dims{type.count()} : type.shape;
  const std::vector<int64_t> coordinates = indices.ToInts();
  const int64_t size = SizeOf(type.dtype);
  Tensor dense(type);
  std::memset(dense.data(), 0, type.bytes());
  for (int64_t i = 0; i < count; ++i) {
    int64_t position = 0;
    for (int axis = 0; axis < bounds.size(); ++axis) {
      const int64_t index = coordinates[i * bounds.size() + axis];
      Require(0 <= index && index < bounds[axis], "the index ", index, " lies outside ", type);
      position = CheckedAdd(CheckedMul(position, bounds[axis]), index);
    }
    std::memcpy(dense.data() + position * size, values.data() + i * size, size);
  }
  return dense;
}

Tensor Load(const TensorMessage& tensor) {
  if (tensor.segmented) Unsupported("a tensor stored in segments");
  const TensorType type = {DTypeOf(tensor.element_type), Dims(tensor.shape)};
  if (tensor.external) return ReadExternal(*tensor.external, type);
  if (!tensor.sparse.empty())
    return FromSparse(type, ValueOf(tensor.sparse[0]), ValueOf(tensor.sparse[1]));
  return FromStored(type, tensor.data, tensor.stride);
}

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
  if (!*tensor.loaded) *tensor.loaded = Load(tensor);
  return *tensor.loaded;
}

}  // namespace relite::onnx
