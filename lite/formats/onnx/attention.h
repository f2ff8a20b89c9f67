// The steps that all attention operators expand to. B is the batch, N the number of heads, S the
// number of queries, T the number of keys and D a head's size.
#pragma once

#include <optional>

#include "lite/formats/node_builder.h"

namespace relite::onnx {

// (B, S, heads * D) to (B, heads, S, D), and back.
ValueId HeadsFirst(NodeBuilder& node, ValueId x, int64_t heads);
ValueId HeadsLast(NodeBuilder& node, ValueId x);

// query * transposed key * scale, as (B, N, S, T). The scale defaults to 1 / sqrt(D). Here and in
// WeighValues, neighbouring heads on the left may share one on the right.
ValueId AttentionScores(NodeBuilder& node, ValueId query, ValueId key, std::optional<float> scale);
ValueId WeighValues(NodeBuilder& node, ValueId weights, ValueId value);

// Masks are bool, true for the keys that count, and broadcast to the scores.
// Query i sees the keys up to i + `past`, which is one number or has the shape (B, 1, 1, 1).
ValueId CausalMask(NodeBuilder& node, ValueId scores, ValueId past);
// (B, 1, 1, 1), from an integer for each sample.
ValueId PerSample(NodeBuilder& node, ValueId scores, ValueId lengths);
// Each sample sees as many keys as its entry in `lengths` says.
ValueId LengthMask(NodeBuilder& node, ValueId scores, ValueId lengths);

// What to add to the scores: 0 where the mask is true, and `penalty` elsewhere.
ValueId BiasFromMask(NodeBuilder& node, ValueId scores, ValueId mask, double penalty);

}  // namespace relite::onnx
