// ONNX Runtime's Attention, QAttention and MultiHeadAttention. attention.h explains the letters.
#include <limits>

#include "dnn/ops/matmul.h"
#include "dnn/ops/quantized.h"
#include "dnn/ops/reduce.h"
#include "lite/formats/onnx/attention.h"
#include "lite/formats/onnx/parts.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

// A vector holds each sample's number of keys. If it has 2 * B entries, the first key of each
// follows, and if it has 3 * B + 2, offsets that say nothing new.
ValueId MaskFromBounds(Source& node, ValueId scores, ValueId bounds) {
  const ValueId batch = ExtentOf(node, scores, 0);
  const ValueId count = ExtentOf(node, bounds, 0);
  const ValueId zero = node.IntVector({0});
  const ValueId two = node.IntVector({2});
  const auto if_all_that_follows = [&](ValueId size) {
    const ValueId fits = node.Apply(Mode::kEqual, {count, node.Apply(Mode::kAdd, {batch, size})});
    return node.Apply(Mode::kSelect, {fits, size, zero});
  };
  const ValueId sizes =
      ShapeFrom(node, {batch, if_all_that_follows(batch),
                       if_all_that_follows(node.Apply(Mode::kMulAdd, {batch, two, two}))});
  const std::vector<ValueId> parts = node.AddNode(Split{0, 3}, {bounds, sizes});
  const ValueId starts_or_zeros =
      node.Add(Concat{}, {parts[1], FilledLike(node, bounds, 0, batch)});
  const ValueId before = LengthMask(node, scores, SliceAxis(node, starts_or_zeros, 0, zero, batch));
  return node.Apply(Mode::kAnd,
                    {LengthMask(node, scores, parts[0]), node.Apply(Mode::kNot, {before})});
}

// The rank tells the forms apart: bounds, (B, T), (B, S, T), or (B, 1, M, M) for any position
// below M.
ValueId MaskOf(Source& node, ValueId scores, ValueId mask, ValueId past) {
  const int rank = node.Rank(mask);
  Require(IsInteger(node.dtype(mask)) && 1 <= rank && rank <= 4, "the mask cannot be ",
          node.type(mask));
  if (rank == 1) return MaskFromBounds(node, scores, mask);
  if (rank == 4) {
    const ValueId keys = ExtentOf(node, scores, 3);
    mask = SliceAxis(node, SliceAxis(node, mask, 2, past, keys), 3, node.IntVector({0}), keys);
  } else {
    mask = node.Add(Unsqueeze{.axes = rank == 2 ? Dims{1, 2} : Dims{1}}, {mask});
  }
  return node.Apply(Mode::kLess, {node.ScalarLike(mask, 0), mask});
}

struct AttentionInputs {
  ValueId query, key, value;  // With their heads first, and the past in front.
  ValueId past;               // The extent of that.
  ValueId mask, bias;         // May be kNoValue.
};

ValueId Attend(Source& node, const AttentionInputs& in) {
  node.NeedFloat(in.query);
  const float scale = node.Float("scale").value_or(0);
  const ValueId scores = AttentionScores(node, Widened(node, in.query), Widened(node, in.key),
                                         scale == 0 ? std::nullopt : std::optional(scale));
  const float penalty = node.Float("mask_filter_value").value_or(-10000);
  ValueId bias = kNoValue;
  if (in.mask != kNoValue) {
    bias = BiasFromMask(node, scores, MaskOf(node, scores, in.mask, in.past), penalty);
  }
  if (node.Flag("unidirectional")) {
    // A lone query is the newest one, and sees every key.
    const ValueId lone = node.Apply(Mode::kEqual, {ExtentOf(node, scores, 2), node.IntVector({1})});
    const ValueId past = node.Apply(Mode::kSelect, {lone, ExtentOf(node, scores, 3), in.past});
    // The future stays hidden even from a query whose keys are all padding.
    bias =
        node.Apply(Mode::kSelect, {CausalMask(node, scores, past),
                                   bias == kNoValue ? node.ScalarLike(scores, 0) : bias,
                                   node.ScalarLike(scores, std::numeric_limits<float>::lowest())});
  }
  bias = SumOfPresent(node, bias, WidenedIfPresent(node, in.bias));
  const ValueId weights = node.Add(Softmax{}, {SumOfPresent(node, scores, bias)});
  const ValueId y = HeadsLast(node, WeighValues(node, weights, Widened(node, in.value)));
  return node.CastTo(node.dtype(in.query), y);
}

void RefuseSharedBuffer(Source& node, int length_input) {
  if (node.OptionalInput(length_input) != kNoValue) {
    Unsupported("past and present in one buffer, with past_sequence_length");
  }
}

// The query, the key and the value, from one product.
std::vector<ValueId> Projections(Source& node, ValueId product) {
  std::vector<ValueId> inputs = {product};
  if (const Dims sizes = node.PerAxis("qkv_hidden_sizes"); !sizes.empty()) {
    inputs.push_back(node.IntVector(sizes));
  }
  std::vector<ValueId> parts = node.AddNode(Split{2, 3}, inputs);
  for (ValueId& part : parts) part = HeadsFirst(node, part, node.RequiredInt("num_heads"));
  return parts;
}

Outputs SelfAttention(Source& node, ValueId product, ValueId mask, ValueId past, ValueId bias) {
  if (node.Flag("do_rotary")) Unsupported("do_rotary");
  node.Ignore("rotary_embedding_dim");
  if (node.Flag("past_present_share_buffer")) Unsupported("past_present_share_buffer");

  const std::vector<ValueId> parts = Projections(node, product);
  AttentionInputs in = {parts[0], parts[1], parts[2], node.IntVector({0}), mask, bias};
  if (past == kNoValue && !node.has_output(1)) return {Attend(node, in)};

  ValueId present = Stack(node, {in.key, in.value}, 0);
  if (past != kNoValue) {
    present = node.Add(Concat{3}, {past, present});
    in.past = ExtentOf(node, past, 3);
  }
  const std::vector<ValueId> cached = Unstack(node, present, 0, 2);
  in.key = cached[0];
  in.value = cached[1];
  return {Attend(node, in), present};
}

Outputs ImportAttention(Source& node) {
  RefuseSharedBuffer(node, 6);
  std::vector<ValueId> factors = {node.Input(0), node.Input(1)};
  if (node.OptionalInput(2) != kNoValue) factors.push_back(node.Input(2));
  return SelfAttention(node, node.Add(MatMul{}, factors), node.OptionalInput(3),
                       node.OptionalInput(4), node.OptionalInput(5));
}

// Only the first product is of integers.
Outputs ImportQuantizedAttention(Source& node) {
  const ValueId multiplier =
      node.Apply(Mode::kMul, {Widened(node, node.Input(3)), Widened(node, node.Input(4))});
  const ValueId product =
      node.Add(QuantizedMatMul{}, {node.Input(0), node.Input(1), node.OptionalInput(6),
                                   node.OptionalInput(7), kNoValue, multiplier});
  const ValueId bias = node.Input(2);
  const ValueId biased = node.Apply(Mode::kAdd, {node.CastTo(node.dtype(bias), product), bias});
  return SelfAttention(node, biased, node.OptionalInput(5), node.OptionalInput(8), kNoValue);
}

Outputs ImportMultiHeadAttention(Source& node) {
  RefuseSharedBuffer(node, 8);
  if (node.Rank(node.Input(0)) == 5) Unsupported("a packed query, key and value");
  if (node.Rank(node.Input(1)) == 5) Unsupported("a packed key and value");
  // A key and a value of rank 4 come from a cache, with their heads first and their bias added.
  const size_t unsplit = node.Rank(node.Input(1)) == 4 ? 1 : 3;

  std::vector<ValueId> parts = {node.Input(0), node.Input(1), node.Input(2)};
  if (const ValueId bias = node.OptionalInput(3); bias != kNoValue) {
    const ValueId width = ExtentOf(node, parts[0], 2);
    const ValueId rest =
        node.Apply(Mode::kMulAdd, {width, node.IntVector({-2}), ExtentOf(node, bias, 0)});
    const std::vector<ValueId> biases =
        node.AddNode(Split{0, 3}, {bias, ShapeFrom(node, {width, width, rest})});
    for (size_t i = 0; i < unsplit; ++i) parts[i] = node.Apply(Mode::kAdd, {parts[i], biases[i]});
  }
  for (size_t i = 0; i < unsplit; ++i) {
    parts[i] = HeadsFirst(node, parts[i], node.RequiredInt("num_heads"));
  }

  AttentionInputs in = {parts[0],
                        parts[1],
                        parts[2],
                        node.IntVector({0}),
                        node.OptionalInput(4),
                        node.OptionalInput(5)};
  if (node.OptionalInput(6) != kNoValue || node.OptionalInput(7) != kNoValue) {
    in.past = ExtentOf(node, node.Input(6), 2);
    in.key = node.Add(Concat{2}, {node.Input(6), in.key});
    in.value = node.Add(Concat{2}, {node.Input(7), in.value});
  }
  return {Attend(node, in), in.key, in.value};
}

const Importers kFamily = {
    {"com.microsoft::Attention", ImportAttention},
    {"com.microsoft::MultiHeadAttention", ImportMultiHeadAttention},
    {"com.microsoft::QAttention", ImportQuantizedAttention},
};

}  // namespace
}  // namespace relite::onnx
