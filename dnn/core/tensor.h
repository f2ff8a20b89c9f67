// Tensor types, and the dense host tensors that hold constants.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "dnn/core/dims.h"
#include "dnn/core/dtype.h"
#include "dnn/core/memory.h"

namespace relite {

struct TensorType {
  DType dtype = DType::kF32;
  Dims shape;          // Before planning, extents may be kUnknown.
  bool ranked = true;  // False when not even the rank is known; `shape` is then empty.

  static TensorType Unranked(DType dtype) { return {dtype, {}, false}; }

  int rank() const { return shape.size(); }
  bool is_known() const { return ranked && !shape.contains(kUnknown); }
  int64_t count() const { return ranked ? ElementCount(shape) : kUnknown; }
  int64_t bytes() const { return CheckedMul(count(), SizeOf(dtype)); }

  bool operator==(const TensorType&) const = default;
};

// "float32[?, 3, 224, 224]".
std::string ToString(const TensorType& type);

// Whether both can describe the same tensor.
bool MayEqual(const TensorType& a, const TensorType& b);

// Row-major, in host memory. Copies share the elements, which do not change once filled.
class Tensor {
 public:
  Tensor() = default;  // No tensor; converts to false.
  // Leaves the elements uninitialized.
  explicit Tensor(const TensorType& type);
  // Shares `storage`, which is aligned to kAlignment and holds the elements.
  static Tensor Over(const TensorType& type, Buffer storage);
  // Copies `bytes`, which may be unaligned and must have exactly the type's size.
  static Tensor FromBytes(const TensorType& type, std::span<const std::byte> bytes);
  static Tensor FromInts(const Dims& shape, std::span<const int64_t> values);  // As int64.
  static Tensor FromInts(const Dims& values) { return FromInts({values.size()}, values); }
  static Tensor FromFloats(const Dims& shape, std::span<const float> values);  // As float32.

  explicit operator bool() const { return storage_ != nullptr; }
  const TensorType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Dims& shape() const { return type_.shape; }
  int64_t count() const { return type_.count(); }
  const Buffer& storage() const { return storage_; }

  template <typename T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(storage_.get());
  }

  // The same elements under another shape.
  Tensor Reshaped(const Dims& shape) const;

  // The elements as sizes or indices. Floats must be whole, as in MegEngine's shape arithmetic.
  std::vector<int64_t> ToInts() const;
  Dims ToDims() const { return Dims(ToInts()); }

 private:
  TensorType type_;
  Buffer storage_;
};

}  // namespace relite
