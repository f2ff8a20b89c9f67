// Finds the parts of a .mge file from its headers and lengths.
#pragma once

#include "dnn/core/error.h"
#include "lite/formats/bytes.h"

namespace relite::mge {

enum class ContainerKind { kV1Old, kV1, kV2 };

struct Container {
  ContainerKind kind;
  Bytes tensor_data;  // Of v1 only; v2 keeps its values in the tables.
  Bytes tables;       // A FlatBuffer, with its length in front.
};

// The container that holds the model, inside a test-case wrapper if there is one.
Container FindModel(Bytes file);

template <typename... Parts>
[[noreturn]] void FailDamaged(const Parts&... parts) {
  Fail(ErrorCode::kInvalidModel, "the MegEngine model is truncated or damaged: ", parts...);
}

}  // namespace relite::mge
