#include "lite/formats/mge/tensors.h"

#include "lite/formats/mge/source.h"
#include "lite/formats/read_file.h"

namespace relite::mge {

DType DTypeOf(fb::ElementType type) {
  switch (type) {
    case fb::ElementType::Float32:
      return DType::kF32;
    case fb::ElementType::Float16:
      return DType::kF16;
    case fb::ElementType::BFloat16:
      return DType::kBF16;
    case fb::ElementType::Int8:
      return DType::kI8;
    case fb::ElementType::Int16:
      return DType::kI16;
    case fb::ElementType::Int32:
      return DType::kI32;
    case fb::ElementType::Uint8:
      return DType::kU8;
    case fb::ElementType::Uint16:
      return DType::kU16;
    case fb::ElementType::Bool:
      return DType::kBool;
    default:
      UnsupportedChoice("element type", type, fb::EnumNameElementType);
  }
}

TensorType TypeOf(const StoredTensor& tensor) {
  return {DTypeOf(tensor.type), tensor.shape, !tensor.shape.empty()};
}

Tensor ValueOf(const StoredTensor& tensor) {
  const TensorType type = TypeOf(tensor);
  Require(type.ranked, "a constant has no shape");
  return CopyWeights(type, tensor.data);
}

}  // namespace relite::mge
