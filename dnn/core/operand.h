// What shape inference and algorithms know about an operator's inputs and outputs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dnn/core/strides.h"
#include "dnn/core/tensor.h"

namespace relite {

struct Operand : TensorType {
  Dims strides;         // Meaningful only once the shape is known.
  Tensor value;         // The elements, where they are known ahead of the run.
  bool present = true;  // False for an optional input that is left out.

  static Operand Of(const TensorType& type) {
    return {type, type.is_known() ? RowMajorStrides(type.shape) : Dims()};
  }
  static Operand Of(const Tensor& value) {
    return {value.type(), RowMajorStrides(value.shape()), value};
  }
  static Operand Absent() { return {{}, {}, {}, false}; }

  const TensorType& type() const { return *this; }
  bool Has(Layout layout) const { return HasLayout(shape, strides, layout); }
};

// A list of operands, in which those past the end count as absent.
class Operands : public std::span<const Operand> {
 public:
  using span::span;
  int size() const { return static_cast<int>(span::size()); }
  bool has(int index) const { return index < size() && (*this)[index].present; }
};

std::string ToString(Operands operands);

// A window onto another tensor's elements.
struct View {
  int64_t offset = 0;
  Dims strides;
};

}  // namespace relite
