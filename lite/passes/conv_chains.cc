#include "dnn/ops/conv_chain.h"
#include "lite/passes/rules.h"

namespace relite {
namespace {

enum class Role { kNone, kPointwise, kFirstLayer, kGrouped };

Role RoleOf(const Graph& graph, const Node& node) {
  const auto* conv = node.op.As<Conv>();
  if (conv == nullptr) return Role::kNone;
  const Tensor filter = graph.constant(node.input(1));
  if (!filter || filter.dtype() != DType::kF32 || filter.shape().size() != 4) return Role::kNone;
  const Dims& shape = filter.shape();
  if (conv->groups > 1) return Role::kGrouped;
  if (shape[2] == 1 && shape[3] == 1) return Role::kPointwise;
  // With more channels, Winograd's method may be the better way to compute it.
  constexpr int64_t kMostImageChannels = 4;
  return shape[1] <= kMostImageChannels ? Role::kFirstLayer : Role::kNone;
}

}  // namespace

std::optional<Patch> ChainConvs(const Wiring& wiring, const Node& node) {
  const Role role = RoleOf(wiring.graph(), node);
  if (role != Role::kGrouped && role != Role::kPointwise) return std::nullopt;
  const Node* producer = wiring.ExclusiveProducer(node.input(0));
  if (producer == nullptr) return std::nullopt;

  ConvChain chain;
  if (const auto* earlier = producer->op.As<ConvChain>()) {
    if (role != Role::kPointwise || earlier->links.back().groups == 1) return std::nullopt;
    chain = *earlier;
  } else {
    const Role before = RoleOf(wiring.graph(), *producer);
    if (before == Role::kNone || (before == Role::kGrouped) == (role == Role::kGrouped))
      return std::nullopt;
    chain.links = {producer->op.Get<Conv>()};
  }
  // A lone Conv's inputs are in the order of a chain's, with its residual in this place.
  const int filter = ConvChain::FilterInput(static_cast<int>(chain.links.size()));
  if (producer->input(filter) != kNoValue) return std::nullopt;

  chain.links.push_back(node.op.Get<Conv>());
  Patch patch = Patch::Of(*producer);
  patch.op = chain;
  patch.name = node.name;
  for (const int input : {1, kBiasInput, kResidualInput})
    patch.SetInput(filter + input - 1, node.input(input));
  return patch;
}

}  // namespace relite
