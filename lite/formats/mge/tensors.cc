#include "lite/formats/mge/tensors.h"

#include "lite/formats/mge/source.h"
#include "lite/formats/read_file.h"

namespace relite::mge {
namespace {

// The earlier element is in the low half of a byte, and each row starts a new byte.
Tensor UnpackNibbles(const TensorType& type, Bytes bytes) {
  const int64_t width = type.shape.back();
  const int64_t row_bytes = CeilDiv(width, 2);
  const int64_t expected = width == 0 ? 0 : type.count() / width * row_bytes;
  Require(std::ssize(bytes) == expected, type, " of 4 bits takes ", expected, " bytes, got ",
          bytes.size());
  const int sign = type.dtype == DType::kI8 ? 8 : 0;
  Tensor codes(type);
  for (int64_t i = 0, count = type.count(); i < count; ++i) {
    const int pair = std::to_integer<int>(bytes[i / width * row_bytes + i % width / 2]);
    const int bits = i % width % 2 == 0 ? pair & 15 : pair >> 4;
    codes.data<uint8_t>()[i] = static_cast<uint8_t>((bits ^ sign) - sign);
  }
  return codes;
}

}  // namespace

DType DTypeOf(fb::ElementType type) {
  switch (type) {
    case fb::ElementType::Float32:
      return DType::kF32;
    case fb::ElementType::Float16:
      return DType::kF16;
    case fb::ElementType::BFloat16:
      return DType::kBF16;
    case fb::ElementType::Int8:
    case fb::ElementType::QuantizedS8:
    case fb::ElementType::QuantizedS4:
      return DType::kI8;
    case fb::ElementType::Int16:
    case fb::ElementType::QuantizedS16:
      return DType::kI16;
    case fb::ElementType::Int32:
    case fb::ElementType::QuantizedS32:
      return DType::kI32;
    case fb::ElementType::Uint8:
    case fb::ElementType::Quantized8Asymm:
    case fb::ElementType::Quantized4Asymm:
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
  const bool has_4_bits = tensor.type == fb::ElementType::QuantizedS4 ||
                          tensor.type == fb::ElementType::Quantized4Asymm;
  return has_4_bits ? UnpackNibbles(type, tensor.data) : CopyWeights(type, tensor.data);
}

}  // namespace relite::mge
