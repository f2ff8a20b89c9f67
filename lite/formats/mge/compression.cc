#include "lite/formats/mge/compression.h"

#include <cstring>

#include "lite/formats/mge/tensors.h"

namespace relite::mge {
namespace {

// The first byte of each value.
enum class Method : uint8_t { kPlain, kCodes8, kCodes16 };

struct Scale {
  float step;
  float base;
};

template <typename Code>
std::vector<float> Expand(Bytes stored) {
  Scale scale;
  std::memcpy(&scale, stored.data(), sizeof scale);
  const Bytes codes = stored.subspan(sizeof scale);
  std::vector<float> values(codes.size() / sizeof(Code));
  for (size_t i = 0; i < values.size(); ++i) {
    Code code = 0;
    std::memcpy(&code, &codes[i * sizeof code], sizeof code);
    values[i] = scale.step * code + scale.base;
  }
  return values;
}

bool HasSizeFor(Method method, const TensorType& type, int64_t size) {
  if (method == Method::kPlain) return size == type.bytes();
  if (method > Method::kCodes16 || type.dtype != DType::kF32) return false;
  const int64_t codes = CheckedMul(type.count(), int64_t{method == Method::kCodes8 ? 1 : 2});
  return size - int64_t{sizeof(Scale)} == codes;
}

}  // namespace

std::vector<std::vector<float>> Decompress(Dump& dump) {
  std::vector<std::vector<float>> expanded;
  for (StoredOperator& op : dump.operators) {
    for (StoredTensor& tensor : op.tensors) {
      if (tensor.data.empty() || tensor.shape.empty()) continue;
      const auto method = static_cast<Method>(tensor.data.front());
      const Bytes stored = tensor.data.subspan(1);
      const TensorType type = TypeOf(tensor);
      Require(HasSizeFor(method, type, std::ssize(stored)),
              "compressed weights were asked for, but the ", tensor.data.size(), " bytes of a ",
              type, " tensor are not in that form");
      tensor.data = stored;
      if (method == Method::kPlain) continue;
      expanded.push_back(method == Method::kCodes8 ? Expand<uint8_t>(stored)
                                                   : Expand<uint16_t>(stored));
      tensor.data = std::as_bytes(std::span(expanded.back()));
    }
  }
  return expanded;
}

}  // namespace relite::mge
