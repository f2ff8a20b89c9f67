// The rewrite rules.
#pragma once

#include "lite/passes/rewriter.h"

namespace relite {

// (x - mean) / sqrt(variance + epsilon) over the last axes becomes a LayerNorm.
std::optional<Patch> FindLayerNorm(const Wiring& wiring, const Node& node);

// A constant factor and then a constant addend become a LayerNorm's scale and bias.
std::optional<Patch> FoldIntoLayerNorm(const Wiring& wiring, const Node& node);

// An instance normalization between a Reshape into groups and one back becomes a GroupNorm.
std::optional<Patch> FindGroupNorm(const Wiring& wiring, const Node& node);

// A constant factor or addend for each channel goes into a GroupNorm's scale and bias.
std::optional<Patch> FoldIntoGroupNorm(const Wiring& wiring, const Node& node);

// x / 2 * (1 + erf(x / sqrt(2))), or its approximation by tanh, becomes one activation.
std::optional<Patch> FindGelu(const Wiring& wiring, const Node& node);

// A power of 2, 1 or -1 becomes a cheaper mode. One of 0.5 is not Sqrt, at -0 and -infinity.
std::optional<Patch> SimplifyPower(const Wiring& wiring, const Node& node);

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

// Converting and scaling the sums of an integer product, and then adding a value per channel, move
// into it.
std::optional<Patch> FuseIntegerEpilogue(const Wiring& wiring, const Node& node);

// An activation moves into the node that produces its input.
std::optional<Patch> FuseActivation(const Wiring& wiring, const Node& node);

// A grouped Conv joins the pointwise or first layer before it, and the pointwise one after it, in a
// ConvChain.
std::optional<Patch> ChainConvs(const Wiring& wiring, const Node& node);

// An element-wise node joins the one that produces an input of it, in an ElemwiseChain.
std::optional<Patch> ExtendChain(const Wiring& wiring, const Node& node);

}  // namespace relite
