// What the rules ask about a node or a constant.
#pragma once

#include <optional>

#include "dnn/naive/evaluate.h"
#include "dnn/ops/elemwise.h"
#include "lite/graph/graph.h"

namespace relite {

// Whether there is a node, and it applies `mode` and no activation.
inline bool IsPlain(const Node* node, Elemwise::Mode mode) {
  const auto* elemwise = node != nullptr ? node->op.As<Elemwise>() : nullptr;
  return elemwise != nullptr && elemwise->mode == mode && !elemwise->activation;
}

// The activation of a node that does nothing else.
inline const Activation* LoneActivation(const Node* node) {
  const auto* elemwise = node != nullptr ? node->op.As<Elemwise>() : nullptr;
  const bool is_lone = elemwise != nullptr && elemwise->mode == Elemwise::Mode::kIdentity;
  return is_lone ? &elemwise->activation : nullptr;
}

// The value of a one-element constant that adds no axis to `x`.
inline std::optional<float> ScalarBeside(const Graph& graph, ValueId id, ValueId x) {
  const Tensor constant = graph.constant(id);
  if (!constant || constant.count() != 1 || constant.shape().size() > graph.type(x).rank())
    return std::nullopt;
  return *naive::Compute(Cast{DType::kF32}, {constant}).data<float>();
}

}  // namespace relite
