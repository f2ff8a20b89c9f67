// RMS normalization, and the norms that ONNX Runtime fuses with the sum before them.
#include "dnn/ops/normalize.h"
#include "dnn/ops/reduce.h"
#include "lite/formats/onnx/parts.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

constexpr float kFusedEpsilon = 1e-12f;

// x / sqrt(mean(x * x) + epsilon) * scale over the axes from `axis` on, in the scale's type, and
// the inverse of that root. The mean is in the type of `wide`, which holds x.
Outputs RmsNorm(Source& node, ValueId wide, ValueId scale, int64_t axis, float epsilon) {
  node.NeedFloat(scale);
  Reduce average = {.mode = Reduce::Mode::kMean, .first_axis = std::max<int64_t>(axis, 0)};
  for (int64_t i = axis; i < 0; ++i) average.axes.push_back(i);
  const ValueId mean = node.Add(average, {node.Apply(Mode::kMul, {wide, wide})});
  const ValueId root =
      node.Apply(Mode::kSqrt, {node.Apply(Mode::kAdd, {mean, node.ScalarLike(mean, epsilon)})});
  const ValueId inverse = node.Apply(Mode::kReciprocal, {root});
  const ValueId y = node.Apply(
      Mode::kMul, {node.Apply(Mode::kMul, {wide, inverse}), node.CastTo(node.dtype(wide), scale)});
  return {node.CastTo(node.dtype(scale), y), inverse};
}

Outputs ImportSimplifiedLayerNormalization(Source& node) {
  enum { kFloat = 1, kDouble = 11 };
  const int64_t stash = node.Int("stash_type").value_or(kFloat);
  if (stash != kFloat && stash != kDouble) Unsupported("stash_type = ", stash);
  const DType stashed = stash == kDouble ? DType::kF64 : DType::kF32;
  ValueId x = Widened(node, node.Input(0));
  if (stash == kDouble) x = node.CastTo(stashed, x);
  const Outputs outputs = RmsNorm(node, x, node.Input(1), node.Int("axis").value_or(-1),
                                  node.Float("epsilon").value_or(1e-5f));
  return {outputs[0], node.CastTo(stashed, outputs[1])};
}

Outputs ImportRmsNormalization(Source& node) {
  return {ImportSimplifiedLayerNormalization(node)[0]};
}

// The bias comes first, so that it can join a product before it.
ValueId SumWithSkip(Source& node, int bias_input) {
  const ValueId biased = SumOfPresent(node, node.Input(0), node.OptionalInput(bias_input));
  return node.Apply(Mode::kAdd, {biased, node.Input(1)});
}

// Outputs 1 and 2 of these are statistics for training.
Outputs ImportSkipLayerNormalization(Source& node) {
  const ValueId sum = SumWithSkip(node, 4);
  const LayerNorm norm = {.epsilon = node.Float("epsilon").value_or(kFusedEpsilon)};
  return {node.Add(norm, {sum, node.Input(2), node.OptionalInput(3)}), kNoValue, kNoValue, sum};
}

Outputs ImportSkipSimplifiedLayerNormalization(Source& node) {
  const ValueId sum = SumWithSkip(node, 3);
  const float epsilon = node.Float("epsilon").value_or(kFusedEpsilon);
  return {RmsNorm(node, Widened(node, sum), node.Input(2), -1, epsilon)[0], kNoValue, kNoValue,
          sum};
}

// How many entries of each sample's mask are 1, or zeros without a mask.
ValueId TokenCounts(Source& node, ValueId ids, ValueId mask) {
  if (mask == kNoValue) return FilledLike(node, ids, 0, ExtentOf(node, ids, 0));
  const ValueId ones = node.Apply(Mode::kEqual, {mask, node.ScalarLike(mask, 1)});
  return node.Add(Reduce{.axes = {1}, .keep_dims = false}, {node.CastTo(DType::kI32, ones)});
}

Outputs ImportEmbedLayerNormalization(Source& node) {
  enum { kIds, kSegmentIds, kWords, kPlaces, kSegments, kScale, kBias, kMask, kPlaceIds };
  // This only tells whether the model reads the counts.
  node.Flag("mask_index_type");
  const ValueId ids = node.Input(kIds);
  const auto look_up = [&](int table, ValueId rows) {
    return node.Add(Gather{}, {node.Input(table), rows});
  };
  ValueId places = node.OptionalInput(kPlaceIds);
  if (places == kNoValue) places = CountUpTo(node, ExtentOf(node, ids, 1));
  ValueId sum = node.Apply(Mode::kAdd, {look_up(kWords, ids), look_up(kPlaces, places)});
  if (node.OptionalInput(kSegmentIds) != kNoValue || node.OptionalInput(kSegments) != kNoValue) {
    sum = node.Apply(Mode::kAdd, {sum, look_up(kSegments, node.Input(kSegmentIds))});
  }
  const LayerNorm norm = {.epsilon = node.Float("epsilon").value_or(kFusedEpsilon)};
  return {node.Add(norm, {sum, node.Input(kScale), node.Input(kBias)}),
          TokenCounts(node, ids, node.OptionalInput(kMask)), sum};
}

const Importers kFamily = {
    {"RMSNormalization", ImportRmsNormalization},
    // ONNX Runtime puts this one of its own in the default domain.
    {"SimplifiedLayerNormalization", ImportSimplifiedLayerNormalization},
    {"com.microsoft::EmbedLayerNormalization", ImportEmbedLayerNormalization},
    {"com.microsoft::SkipLayerNormalization", ImportSkipLayerNormalization},
    {"com.microsoft::SkipSimplifiedLayerNormalization", ImportSkipSimplifiedLayerNormalization},
};

}  // namespace
}  // namespace relite::onnx
