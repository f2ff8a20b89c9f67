// String attributes that name one of a few alternatives.
#pragma once

#include "lite/formats/onnx/source.h"

namespace relite::onnx {

// The place of the attribute's value in `names`, of which the first is the default.
template <typename Enum = size_t>
Enum Choice(Source& node, std::string_view attribute, std::span<const std::string_view> names) {
  const std::string_view given = node.String(attribute).value_or(names.front());
  const auto found = std::ranges::find(names, given);
  if (found == names.end()) Unsupported(attribute, " = ", Quoted(given));
  return static_cast<Enum>(found - names.begin());
}

// Whether the attribute is `other` and not the default.
inline bool ChoosesOther(Source& node, std::string_view attribute, std::string_view fallback,
                         std::string_view other) {
  return Choice<bool>(node, attribute, std::array{fallback, other});
}

}  // namespace relite::onnx
