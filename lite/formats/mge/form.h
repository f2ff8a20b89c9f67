// What a MegEngine variable has beyond a value of the graph: a scale, and a packed layout.
#pragma once

#include <optional>

#include "dnn/ops/relayout_format.h"
#include "lite/formats/mge/params_generated.h"
#include "lite/graph/graph.h"

namespace relite::mge {

// A quantized element type: real = (code - zero_point) * scale. A code of 4 bits takes a byte.
struct Coding {
  // Nothing for a plain type.
  static std::optional<Coding> Of(std::optional<fb::ElementType> type,
                                  const fb::Quantization* quantization);

  bool operator==(const Coding&) const = default;

  DType dtype = DType::kI32;
  float scale = 1;
  int32_t zero_point = 0;
  bool has_4_bits = false;
};

struct Form {
  std::optional<Coding> coding;
  // If it is a value, it has the axes N, C, H, W, and the variable is a view of it under `packing`.
  ValueId image = kNoValue;
  Packing packing;
};

}  // namespace relite::mge
