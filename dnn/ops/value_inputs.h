// Small inputs that stand for parameters, and whose values may not be known yet.
#pragma once

#include <optional>

#include "dnn/core/operand.h"

namespace relite {

inline void RequireOneInteger(const Operand& input, std::string_view role) {
  Require(IsInteger(input.dtype) && MayEqual(input.count(), 1), role, " must be one integer, got ",
          input.type());
}

// The one integer in `input`, which must be `least` or more, or kUnknown.
inline int64_t SizeIn(const Operand& input, std::string_view role, int64_t least) {
  RequireOneInteger(input, role);
  if (!input.value) return kUnknown;
  const int64_t size = input.value.ToInts().front();
  Require(size >= least, role, " cannot be ", size);
  return size;
}

// The axes in input 1, or else those of the parameter. Nothing while they are not known.
inline std::optional<Dims> KnownAxes(const Dims& parameter, Operands inputs) {
  if (!inputs.has(1)) return parameter;
  Require(parameter.empty(), "the axes are given both as a parameter and as an input");
  if (inputs[1].count() == 0) return Dims();
  return inputs[1].value ? std::optional(inputs[1].value.ToDims()) : std::nullopt;
}

// Input 0 after each of the unknown axes in input 1 has changed its rank by `change`.
inline TensorType WithUnknownAxes(Operands inputs, int change) {
  const int64_t count = inputs[1].count();
  if (count == kUnknown) return TensorType::Unranked(inputs[0].dtype);
  Require(count <= kMaxRank && inputs[0].rank() + change * count >= 0, count, " axes do not suit ",
          inputs[0].type());
  return {inputs[0].dtype, Dims::Filled(inputs[0].rank() + change * count, kUnknown)};
}

}  // namespace relite
