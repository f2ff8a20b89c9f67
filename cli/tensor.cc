#include "cli/tensor.h"

#include "cli/text.h"

namespace relite::cli {
namespace {

constexpr int Key(int code, int bits) { return code << 8 | bits; }

// Calls `body` with `data` as a pointer to the element type.
template <typename Body>
void VisitElements(DLDataType dtype, void* data, const Body& body) {
  switch (Key(dtype.code, dtype.bits)) {
    case Key(kDLFloat, 16):
      return body(static_cast<_Float16*>(data));
    case Key(kDLFloat, 32):
      return body(static_cast<float*>(data));
    case Key(kDLFloat, 64):
      return body(static_cast<double*>(data));
    case Key(kDLBfloat, 16):
      return body(static_cast<__bf16*>(data));
    case Key(kDLInt, 8):
      return body(static_cast<int8_t*>(data));
    case Key(kDLInt, 16):
      return body(static_cast<int16_t*>(data));
    case Key(kDLInt, 32):
      return body(static_cast<int32_t*>(data));
    case Key(kDLInt, 64):
      return body(static_cast<int64_t*>(data));
    case Key(kDLBool, 8):
    case Key(kDLUInt, 8):
      return body(static_cast<uint8_t*>(data));
    case Key(kDLUInt, 16):
      return body(static_cast<uint16_t*>(data));
    case Key(kDLUInt, 32):
      return body(static_cast<uint32_t*>(data));
    case Key(kDLUInt, 64):
      return body(static_cast<uint64_t*>(data));
    default:
      Fail("cannot convert values of type {}", DTypeName(dtype));
  }
}

}  // namespace

Shape ShapeOf(const DLTensor& tensor) {
  return tensor.ndim > 0 ? Shape(tensor.shape, tensor.shape + tensor.ndim) : Shape();
}

std::string DTypeName(DLDataType dtype) {
  switch (dtype.code) {
    case kDLInt:
      return Format("int{}", dtype.bits);
    case kDLUInt:
      return Format("uint{}", dtype.bits);
    case kDLFloat:
      return Format("float{}", dtype.bits);
    case kDLBfloat:
      return Format("bfloat{}", dtype.bits);
    case kDLBool:
      return "bool";
    default:
      return Format("DLPack type {}", dtype.code);
  }
}

std::string ShapeText(const Shape& shape) {
  std::string text;
  for (const int64_t extent : shape) {
    if (!text.empty()) text += ", ";
    text += extent == kFree ? "?" : std::to_string(extent);
  }
  return "[" + text + "]";
}

std::string TypeText(const DLTensor& tensor) {
  return DTypeName(tensor.dtype) + (tensor.ndim < 0 ? "[...]" : ShapeText(ShapeOf(tensor)));
}

Tensor::Tensor(DLDataType dtype, const Shape& shape)
    : managed_(Create<DLManagedTensorVersioned>(
          relite_tensor_create, kHost, dtype, static_cast<int32_t>(shape.size()), shape.data())) {}

Tensor Tensor::CopyOf(const DLTensor& source) {
  Tensor copy(source.dtype, ShapeOf(source));
  ThrowIfFailed(relite_tensor_copy(&copy.view(), &source));
  return copy;
}

size_t Tensor::size() const {
  size_t count = 1;
  for (int axis = 0; axis < view().ndim; ++axis) count *= view().shape[axis];
  return count;
}

std::vector<double> Tensor::Values() const {
  std::vector<double> values(size());
  VisitElements(dtype(), data(), [&](const auto* elements) {
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(elements[i]);
  });
  return values;
}

void Tensor::Assign(std::span<const double> values) {
  VisitElements(dtype(), data(), [&]<typename T>(T* elements) {
    for (size_t i = 0; i < values.size(); ++i) elements[i] = static_cast<T>(values[i]);
  });
}

}  // namespace relite::cli
