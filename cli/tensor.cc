#include "cli/tensor.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "cli/text.h"

namespace relite::cli {
namespace {

constexpr int Key(int code, int bits) { return code << 8 | bits; }

// Compilers' runtimes convert the 16-bit floats to and from double, but not long double.
template <typename T>
using Widened = std::conditional_t<std::is_integral_v<T>, T, double>;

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

bool Fits(long double value, DLDataType dtype) {
  if (IsFloat(dtype)) {
    // Anything below these rounds to a finite number.
    const double end = dtype.code == kDLBfloat ? 0x1.ffp127
                       : dtype.bits == 16      ? 0x1.ffep15
                                               : 0x1.ffffffp127;
    return dtype.bits == 64 || !std::isfinite(value) || std::abs(value) < end;
  }
  const int bits = dtype.code == kDLBool ? 1 : dtype.code == kDLInt ? dtype.bits - 1 : dtype.bits;
  const double end = std::ldexp(1, bits);
  return value == std::trunc(value) && (dtype.code == kDLInt ? -end : 0) <= value && value < end;
}

size_t ByteCount(DLDataType dtype, const Shape& shape) {
  int64_t count = dtype.bits / 8;
  for (const int64_t extent : shape) {
    if (extent < 0) Fail("a shape cannot have the extent {}", extent);
    if (__builtin_mul_overflow(count, extent, &count))
      Fail("the shape {} is too large", ShapeText(shape));
  }
  return count;
}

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

Tensor Tensor::FromBytes(DLDataType dtype, const Shape& shape, std::string_view bytes) {
  if (const size_t needed = ByteCount(dtype, shape); needed != bytes.size()) {
    Fail("{}{} takes {} bytes, but there are {}", DTypeName(dtype), ShapeText(shape), needed,
         bytes.size());
  }
  Tensor tensor(dtype, shape);
  if (dtype.code == kDLBool) {
    std::ranges::transform(bytes, tensor.data(), [](char byte) { return byte != 0; });
  } else {
    std::ranges::copy(bytes, tensor.data());
  }
  return tensor;
}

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

long double Tensor::At(size_t index) const {
  long double value = 0;
  VisitElements(dtype(), data(), [&]<typename T>(const T* elements) {
    // Otherwise Clang joins the two conversions, and has no code for that on AArch64.
    const volatile auto widened = static_cast<Widened<T>>(elements[index]);
    value = widened;
  });
  return value;
}

Tensor Tensor::Cast(DLDataType dtype) const {
  Tensor cast(dtype, shape());
  VisitElements(dtype, cast.data(), [&]<typename T>(T* elements) {
    for (size_t i = 0, count = size(); i < count; ++i) {
      const long double value = At(i);
      if (!Fits(value, dtype)) {
        Fail("element {} is {}, which does not fit {}", i, static_cast<double>(value),
             DTypeName(dtype));
      }
      elements[i] = static_cast<T>(static_cast<Widened<T>>(value));
    }
  });
  return cast;
}

void Tensor::Assign(std::span<const double> values) {
  VisitElements(dtype(), data(), [&]<typename T>(T* elements) {
    for (size_t i = 0; i < values.size(); ++i) elements[i] = static_cast<T>(values[i]);
  });
}

}  // namespace relite::cli
