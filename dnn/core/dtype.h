// Element types.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace relite {

enum class DType : uint8_t {
  kF32,
  kF16,
  kBF16,
  kF64,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kBool,
};

// An enum that has this function can be an operator's attribute, set and shown by name.
constexpr auto EnumNames(DType) {
  return std::to_array<std::string_view>({"float32", "float16", "bfloat16", "float64", "int8",
                                          "int16", "int32", "int64", "uint8", "uint16", "uint32",
                                          "uint64", "bool"});
}

inline std::string ToString(DType dtype) {
  return std::string(EnumNames(dtype)[static_cast<size_t>(dtype)]);
}

constexpr bool IsFloat(DType dtype) { return dtype <= DType::kF64; }
constexpr bool IsInteger(DType dtype) { return DType::kI8 <= dtype && dtype <= DType::kU64; }
constexpr bool IsUnsigned(DType dtype) { return DType::kU8 <= dtype && dtype <= DType::kU64; }

constexpr int64_t SizeOf(DType dtype) {
  constexpr std::array<int8_t, 13> kSizes = {4, 2, 2, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1};
  return kSizes[static_cast<size_t>(dtype)];
}

// Files and callers may store any non-zero byte for true, which a C++ bool must never hold.
struct Bool {
  uint8_t byte;
};

// Calls `body(std::type_identity<T>{})` with the type that stores one element.
template <typename Body>
decltype(auto) VisitDType(DType dtype, const Body& body) {
  switch (dtype) {
    case DType::kF32:
      return body(std::type_identity<float>{});
    case DType::kF16:
      return body(std::type_identity<_Float16>{});
    case DType::kBF16:
      return body(std::type_identity<__bf16>{});
    case DType::kF64:
      return body(std::type_identity<double>{});
    case DType::kI8:
      return body(std::type_identity<int8_t>{});
    case DType::kI16:
      return body(std::type_identity<int16_t>{});
    case DType::kI32:
      return body(std::type_identity<int32_t>{});
    case DType::kI64:
      return body(std::type_identity<int64_t>{});
    case DType::kU8:
      return body(std::type_identity<uint8_t>{});
    case DType::kU16:
      return body(std::type_identity<uint16_t>{});
    case DType::kU32:
      return body(std::type_identity<uint32_t>{});
    case DType::kU64:
      return body(std::type_identity<uint64_t>{});
    case DType::kBool:
      return body(std::type_identity<Bool>{});
  }
  __builtin_unreachable();
}

}  // namespace relite
