// Rules that simplify functions of one element, and move activations into their producers.
#include <cmath>
#include <limits>

#include "lite/graph/epilogue.h"
#include "lite/passes/match.h"
#include "lite/passes/rules.h"

namespace relite {
namespace {

using Kind = Activation::Kind;
using Mode = Elemwise::Mode;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// The value of a one-element constant that adds no axis to `x` and is not NaN.
std::optional<float> Bound(const Graph& graph, ValueId id, ValueId x) {
  const std::optional<float> value = ScalarBeside(graph, id, x);
  return value && std::isnan(*value) ? std::nullopt : value;
}

std::optional<Activation> AsClamp(const Activation& activation) {
  if (activation.kind == Kind::kRelu) return Activation{Kind::kClamp, 0, kInfinity};
  if (activation.kind == Kind::kClamp && activation.alpha <= activation.beta) return activation;
  return std::nullopt;
}

// One activation that does `first` and then `second`, if there is one.
std::optional<Activation> Composed(const Activation& first, const Activation& second) {
  if (!first) return second;
  if (!second) return first;
  const std::optional<Activation> inner = AsClamp(first);
  const std::optional<Activation> outer = AsClamp(second);
  if (!inner || !outer) return std::nullopt;
  return Activation{Kind::kClamp, std::clamp(inner->alpha, outer->alpha, outer->beta),
                    std::clamp(inner->beta, outer->alpha, outer->beta)};
}

}  // namespace

std::optional<Patch> BoundsToClamp(const Wiring& wiring, const Node& node) {
  const auto* elemwise = node.op.As<Elemwise>();
  if (elemwise == nullptr) return std::nullopt;
  const Graph& graph = wiring.graph();
  ValueId x = node.input(0);
  std::optional<float> low = -kInfinity;
  std::optional<float> high = kInfinity;
  if (elemwise->mode == Mode::kClip) {
    low = Bound(graph, node.input(1), x);
    high = Bound(graph, node.input(2), x);
  } else if (elemwise->mode == Mode::kMax || elemwise->mode == Mode::kMin) {
    ValueId bound = node.input(1);
    if (graph.constant(x)) std::swap(x, bound);
    (elemwise->mode == Mode::kMax ? low : high) = Bound(graph, bound, x);
  } else {
    return std::nullopt;
  }
  if (!low || !high) return std::nullopt;
  const std::optional<Activation> both =
      Composed({Kind::kClamp, *low, *high}, elemwise->activation);
  if (!both) return std::nullopt;
  return Patch{Elemwise{Mode::kIdentity, *both}, {x}};
}

std::optional<Patch> SimplifyPower(const Wiring& wiring, const Node& node) {
  const auto* power = node.op.As<Elemwise>();
  if (power == nullptr || power->mode != Mode::kPow) return std::nullopt;
  const ValueId x = node.input(0);
  const std::optional<float> exponent = ScalarBeside(wiring.graph(), node.input(1), x);
  if (exponent == 2) return Patch{Elemwise{Mode::kMul, power->activation}, {x, x}};
  if (exponent == 1) return Patch{Elemwise{Mode::kIdentity, power->activation}, {x}};

  if (exponent == -1) return Patch{Elemwise{Mode::kReciprocal, power->activation}, {x}};
  return std::nullopt;
}

std::optional<Patch> GateToActivation(const Wiring& wiring, const Node& node) {
  const auto* elemwise = node.op.As<Elemwise>();
  if (elemwise == nullptr || elemwise->mode != Mode::kMul || elemwise->activation)
    return std::nullopt;
  for (const int side : {0, 1}) {
    const ValueId x = node.input(side);
    const Node* producer = wiring.ExclusiveProducer(node.input(1 - side));
    const Activation* gate = LoneActivation(producer);
    if (gate == nullptr || producer->input(0) != x) continue;
    if (gate->kind == Kind::kSigmoid) return Patch{Elemwise{Mode::kIdentity, {Kind::kSilu}}, {x}};
    if (gate->kind == Kind::kHardSigmoid) {
      return Patch{Elemwise{Mode::kIdentity, {Kind::kHardSwish, gate->alpha, gate->beta}}, {x}};
    }
  }
  return std::nullopt;
}

std::optional<Patch> FuseActivation(const Wiring& wiring, const Node& node) {
  const Activation* activation = LoneActivation(&node);
  const Node* producer = activation != nullptr ? wiring.ExclusiveProducer(node.input(0)) : nullptr;
  const Activation* earlier = producer != nullptr ? ActivationOf(producer->op) : nullptr;
  const std::optional<Activation> both =
      earlier != nullptr ? Composed(*earlier, *activation) : std::nullopt;
  if (!both) return std::nullopt;
  Patch patch = Patch::Of(*producer);
  patch.op = WithActivation(patch.op, *both);
  return patch;
}

}  // namespace relite
