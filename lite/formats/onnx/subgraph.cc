#include "lite/formats/onnx/subgraph.h"

namespace relite::onnx {

TensorType Loosened(TensorType type, Knowledge knowledge) {
  if (knowledge == Knowledge::kDType) return TensorType::Unranked(type.dtype);
  if (knowledge == Knowledge::kRank) std::ranges::fill(type.shape, kUnknown);
  return type;
}

ValueId Subgraph::Capture(ValueId outer) {
  const auto [slot, is_new] = inner_.emplace(outer, static_cast<ValueId>(graph_.values.size()));
  if (is_new) {
    Value value = outer_->values[outer];
    if (!value.constant) value.type = Loosened(value.type, knowledge_);
    graph_.values.push_back(std::move(value));
  }
  return slot->second;
}

std::vector<ValueId> Subgraph::Captured() const {
  std::vector<ValueId> captured;
  for (const auto& [outer, inner] : inner_) {
    if (!outer_->constant(outer)) captured.push_back(outer);
  }
  return captured;
}

std::shared_ptr<const Graph> Subgraph::Finish(const std::vector<ValueId>& captured) {
  for (const ValueId outer : captured) {
    const ValueId inner = Capture(outer);
    graph_.inputs.push_back({graph_.values[inner].name, inner, graph_.type(inner)});
  }
  return std::make_shared<const Graph>(std::move(graph_));
}

}  // namespace relite::onnx
