#include "dnn/ops/elemwise.h"
#include "lite/passes/rules.h"

namespace relite {
namespace {

// A node of floats is one as soon as it does not select: only that mode mixes types.
const Elemwise* AsLink(const Node& node) {
  const auto* elemwise = node.op.As<Elemwise>();
  return elemwise != nullptr && elemwise->mode != Elemwise::Mode::kSelect ? elemwise : nullptr;
}

// Adds a link that reads `previous` from the link before it. Returns false if it does not fit.
bool Append(const Node& node, ValueId previous, ElemwiseChain& chain,
            std::vector<ValueId>& inputs) {
  ElemwiseChain::Link link = {*AsLink(node)};
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const ValueId id = node.inputs[i];
    const auto known = std::ranges::find(inputs, id);
    link.sources[i] =
        id == previous ? ElemwiseChain::kPrevious : static_cast<int>(known - inputs.begin());
    if (id != previous && known == inputs.end()) inputs.push_back(id);
  }
  chain.links.push_back(link);
  return chain.links.size() <= ElemwiseChain::kMostLinks &&
         inputs.size() <= ElemwiseChain::kMostInputs;
}

}  // namespace

std::optional<Patch> ExtendChain(const Wiring& wiring, const Node& node) {
  if (AsLink(node) == nullptr) return std::nullopt;
  for (const ValueId id : node.inputs) {
    const Node* producer = wiring.ExclusiveProducer(id);
    if (producer == nullptr) continue;
    ElemwiseChain chain;
    std::vector<ValueId> inputs;
    if (const auto* earlier = producer->op.As<ElemwiseChain>()) {
      chain = *earlier;
      inputs = producer->inputs;
    } else if (AsLink(*producer) != nullptr) {
      Append(*producer, kNoValue, chain, inputs);
    } else {
      continue;
    }
    if (Append(node, id, chain, inputs)) return Patch{chain, {inputs.begin(), inputs.end()}};
  }
  return std::nullopt;
}

}  // namespace relite
