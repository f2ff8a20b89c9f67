#include "dnn/core/tensor.h"

#include <cmath>
#include <limits>

namespace relite {
namespace {

void RequireConcrete(const TensorType& type) {
  Require(type.ranked && std::ranges::all_of(type.shape, [](int64_t n) { return n >= 0; }),
          "a tensor cannot have the shape ", type.shape);
}

template <typename T>
int64_t ToInt(T value) {
  if constexpr (std::is_same_v<T, Bool>) {
    return value.byte != 0;
  } else if constexpr (std::is_same_v<T, uint64_t>) {
    return static_cast<int64_t>(std::min<T>(value, std::numeric_limits<int64_t>::max()));
  } else if constexpr (std::is_integral_v<T>) {
    return value;
  } else {
    const auto real = static_cast<double>(value);
    Require(std::abs(real) < 0x1p63 && real == std::trunc(real),
            "a size or index must be a whole number, got ", real);
    return static_cast<int64_t>(real);
  }
}

}  // namespace

std::string ToString(const TensorType& type) {
  if (!type.ranked) return StrCat(type.dtype, "[...]");
  std::vector<std::string> extents;
  for (const int64_t extent : type.shape) {
    extents.push_back(extent == kUnknown ? "?" : std::to_string(extent));
  }
  return StrCat(type.dtype, "[", Join(extents), "]");
}

bool MayEqual(const TensorType& a, const TensorType& b) {
  if (a.dtype != b.dtype) return false;
  return !a.ranked || !b.ranked ||
         std::ranges::equal(a.shape, b.shape, [](int64_t x, int64_t y) { return MayEqual(x, y); });
}

Tensor::Tensor(const TensorType& type) : type_(type) {
  RequireConcrete(type);
  storage_ = AllocateHost(type.bytes());
}

Tensor Tensor::Over(const TensorType& type, Buffer storage) {
  RequireConcrete(type);
  Tensor tensor;
  tensor.type_ = type;
  tensor.storage_ = std::move(storage);
  return tensor;
}

Tensor Tensor::FromBytes(const TensorType& type, std::span<const std::byte> bytes) {
  RequireConcrete(type);
  Require(std::ssize(bytes) == type.bytes(), "a ", type, " tensor takes ", type.bytes(),
          " bytes, but has ", bytes.size());
  Tensor tensor(type);
  std::ranges::copy(bytes, tensor.data());
  return tensor;
}

Tensor Tensor::FromInts(const Dims& shape, std::span<const int64_t> values) {
  return FromBytes({DType::kI64, shape}, std::as_bytes(values));
}

Tensor Tensor::FromFloats(const Dims& shape, std::span<const float> values) {
  return FromBytes({DType::kF32, shape}, std::as_bytes(values));
}

Tensor Tensor::Reshaped(const Dims& shape) const {
  Require(ElementCount(shape) == count(), "cannot reshape ", type_, " to ", shape);
  Tensor reshaped = *this;
  reshaped.type_.shape = shape;
  return reshaped;
}

std::vector<int64_t> Tensor::ToInts() const {
  std::vector<int64_t> ints(count());
  VisitDType(dtype(), [&]<typename T>(std::type_identity<T>) {
    std::transform(data<T>(), data<T>() + ints.size(), ints.begin(), ToInt<T>);
  });
  return ints;
}

}  // namespace relite
