// Finds the parts of a .mge file from its headers and lengths.
#pragma once

#include <vector>

#include "dnn/core/error.h"
#include "lite/formats/bytes.h"

namespace relite::mge {

enum class ContainerKind { kV1Old, kV1, kV2 };

struct Container {
  ContainerKind kind;
  Bytes tensor_data;  // Of v1 only; v2 keeps its values in the tables.
  Bytes tables;       // A FlatBuffer, with its length in front.
};

struct Parts {
  Container model;
  std::vector<Container> test_cases;
};

Parts FindParts(Bytes file);

template <typename... Pieces>
[[noreturn]] void FailDamaged(const Pieces&... pieces) {
  Fail(ErrorCode::kInvalidModel, "the MegEngine model is truncated or damaged: ", pieces...);
}

}  // namespace relite::mge
