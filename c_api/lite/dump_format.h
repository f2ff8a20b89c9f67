// MegEngine's binary dump of one value: this header, then the name, then the row-major data.
#pragma once

#include <relite.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

namespace relite::lite {

inline constexpr uint32_t kMostDumpedAxes = 7;
using DumpHeader = std::array<uint32_t, 3 + kMostDumpedAxes>;

// Nothing for a type or a rank that the format cannot hold.
inline std::optional<DumpHeader> MakeDumpHeader(size_t name_size, DLDataType dtype,
                                                std::span<const int64_t> shape) {
  struct Type {
    uint8_t code;
    uint8_t bits;
    uint32_t number;
  };
  constexpr Type kNumbers[] = {{kDLFloat, 32, 0},   {kDLUInt, 8, 1},  {kDLInt, 8, 2},
                               {kDLInt, 16, 3},     {kDLInt, 32, 4},  {kDLFloat, 16, 9},
                               {kDLBfloat, 16, 11}, {kDLBool, 8, 12}, {kDLUInt, 16, 13}};
  const Type* type = std::ranges::find_if(kNumbers, [&](const Type& known) {
    return known.code == dtype.code && known.bits == dtype.bits;
  });
  if (type == std::end(kNumbers) || shape.size() > kMostDumpedAxes) return std::nullopt;
  DumpHeader header = {static_cast<uint32_t>(name_size), type->number, kMostDumpedAxes};
  std::ranges::copy(shape, header.begin() + 3);
  return header;
}

}  // namespace relite::lite
