// The rewrite rules.
#pragma once

#include "lite/passes/rewriter.h"

namespace relite {

// A BatchNorm with constant statistics becomes x * a + b.
std::optional<Patch> BatchNormToMulAdd(const Wiring& wiring, const Node& node);

// Scaling and shifting a Conv's or MatMul's channels by constants goes into its weights and bias.
std::optional<Patch> FoldAffine(const Wiring& wiring, const Node& node);

// Max, Min and Clip with constant scalar bounds become the clamp activation.
std::optional<Patch> BoundsToClamp(const Wiring& wiring, const Node& node);

// x * sigmoid(x) and x * hard_sigmoid(x) become one activation.
std::optional<Patch> GateToActivation(const Wiring& wiring, const Node& node);

// Adding a tensor to a Conv's or MatMul's result becomes its residual.
std::optional<Patch> FuseResidual(const Wiring& wiring, const Node& node);

// An activation moves into the node that produces its input.
std::optional<Patch> FuseActivation(const Wiring& wiring, const Node& node);

// An element-wise node joins the one that produces an input of it, in an ElemwiseChain.
std::optional<Patch> ExtendChain(const Wiring& wiring, const Node& node);

}  // namespace relite
