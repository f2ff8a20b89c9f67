// What most CPU algorithms ask of a problem.
#pragma once

#include "dnn/core/algorithm.h"

namespace relite::cpu {

inline const char* DeclineUnlessFloat32(const Problem& problem) {
  if (problem.inputs[0].dtype != DType::kF32 || problem.outputs[0].dtype != DType::kF32)
    return "takes only float32";
  const auto is_empty = [](const Operand& operand) {
    return operand.present && operand.count() == 0;
  };
  if (std::ranges::any_of(problem.inputs, is_empty)) return "takes no empty input";
  return nullptr;
}

// `pointer + offset`, where null stays null.
inline const float* Advanced(const float* pointer, int64_t offset) {
  return pointer != nullptr ? pointer + offset : nullptr;
}

}  // namespace relite::cpu
