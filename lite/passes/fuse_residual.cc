#include "lite/graph/epilogue.h"
#include "lite/passes/rules.h"

namespace relite {

std::optional<Patch> FuseResidual(const Wiring& wiring, const Node& node) {
  const auto* add = node.op.As<Elemwise>();
  if (add == nullptr || add->mode != Elemwise::Mode::kAdd) return std::nullopt;
  // Shapes that only may be equal are enough: the planner takes the node apart if they differ.
  if (!MayEqual(wiring.graph().type(node.input(0)), wiring.graph().type(node.input(1))))
    return std::nullopt;

  std::optional<Patch> patch;
  const Node* chosen = nullptr;
  for (const int side : {0, 1}) {
    const Node* product = wiring.ExclusiveProducer(node.input(side));
    if (product == nullptr || !IsProduct(product->op) || *ActivationOf(product->op) ||
        product->input(kResidualInput) != kNoValue) {
      continue;
    }
    // Of two products, the later one's input is the more likely to be in cache.
    if (chosen != nullptr && product < chosen) continue;
    chosen = product;
    patch = Patch::Of(*product);
    patch->op = WithActivation(product->op, add->activation);
    patch->SetInput(kResidualInput, node.input(1 - side));
  }
  return patch;
}

}  // namespace relite
