// Row-major tensors in host memory.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "c_api/owned.h"

namespace relite::cli {

using Shape = std::vector<int64_t>;
inline constexpr int64_t kFree = -1;
inline constexpr DLDevice kHost = {kDLCPU, 0};

inline bool IsFloat(DLDataType dtype) { return dtype.code == kDLFloat || dtype.code == kDLBfloat; }

// Whether the type holds `value`: an integer type exactly, and a float type without overflowing.
bool Fits(long double value, DLDataType dtype);
// Fails for a negative extent, and for a size that overflows.
size_t ByteCount(DLDataType dtype, const Shape& shape);

Shape ShapeOf(const DLTensor& tensor);
std::string DTypeName(DLDataType dtype);
// As in "[1, 3, ?, ?]".
std::string ShapeText(const Shape& shape);
// As in "float32[1, 1000]".
std::string TypeText(const DLTensor& tensor);

class Tensor {
 public:
  // The contents are undefined.
  Tensor(DLDataType dtype, const Shape& shape);
  // From row-major, little-endian elements at any alignment. Fails unless they fill the shape.
  static Tensor FromBytes(DLDataType dtype, const Shape& shape, std::string_view bytes);
  // From any strides and device.
  static Tensor CopyOf(const DLTensor& source);

  const DLTensor& view() const { return managed_->dl_tensor; }
  DLDataType dtype() const { return view().dtype; }
  Shape shape() const { return ShapeOf(view()); }
  size_t size() const;
  char* data() const { return static_cast<char*>(view().data) + view().byte_offset; }
  std::string_view bytes() const { return {data(), size() * (dtype().bits / 8)}; }

  std::vector<double> Values() const;
  // By row-major index. Unlike a double, it holds every 64-bit integer.
  long double At(size_t index) const;
  // Fails for a value that the type does not hold.
  Tensor Cast(DLDataType dtype) const;
  // There must be size() values, each in the range of the type.
  void Assign(std::span<const double> values);

 private:
  Owned<DLManagedTensorVersioned> managed_;
};

}  // namespace relite::cli
