// The standard's Attention and RotaryEmbedding.
#include <limits>

#include "dnn/ops/reduce.h"
#include "lite/formats/onnx/attention.h"
#include "lite/formats/onnx/parts.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

constexpr double kMasked = -std::numeric_limits<double>::infinity();

enum AttentionInput { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyLengths };

// An input of rank 3 or 4, as (B, heads, S, D).
ValueId HeadsOf(Source& node, int input, std::string_view attribute) {
  const ValueId x = node.Input(input);
  node.NeedFloat(x);
  if (node.Rank(x) == 3) return HeadsFirst(node, x, node.RequiredInt(attribute));
  Require(node.Rank(x) == 4, "expected an input of rank 3 or 4, got ", node.type(x));
  const int64_t heads = node.Int(attribute).value_or(0);
  Require(heads == 0 || MayEqual(heads, KnownExtent(node, x, 1)), attribute, " = ", heads,
          " does not suit ", node.type(x));
  return x;
}

// A bias for fewer keys than there are hides the others.
ValueId ExtendedToAllKeys(Source& node, ValueId bias, ValueId scores) {
  const TensorType type = node.type(bias);
  if (type.ranked && type.rank() == 0) return bias;
  const int64_t keys = KnownExtent(node, scores, 3);
  if (keys != kUnknown && keys == KnownExtent(node, bias, -1)) return bias;
  const ValueId missing =
      node.Apply(Mode::kSub, {ExtentOf(node, scores, 3), ExtentOf(node, bias, -1)});
  const ValueId shape = ShapeFrom(node, {node.Add(Shape{0, -1}, {bias}), missing});
  return node.Add(Concat{-1}, {bias, FilledLike(node, bias, kMasked, shape)});
}

ValueId KeyLengths(Source& node) {
  return node.opset() >= 24 ? node.OptionalInput(kKeyLengths) : kNoValue;
}

// How many keys come before the first query's own.
ValueId FirstPosition(Source& node, ValueId scores) {
  if (node.OptionalInput(kPastKey) != kNoValue) return ExtentOf(node, node.Input(kPastKey), 2);
  if (KeyLengths(node) == kNoValue) return node.IntVector({0});
  return node.Apply(Mode::kSub,
                    {PerSample(node, scores, KeyLengths(node)), ExtentOf(node, scores, 2)});
}

// How far from its own key a query sees, if that is limited.
std::optional<int64_t> Reach(Source& node, std::string_view attribute) {
  const int64_t reach = node.opset() >= 25 ? node.Int(attribute).value_or(-1) : -1;
  Require(reach >= -1, attribute, " cannot be ", reach);
  // The cap keeps sums with positions from wrapping around.
  return reach < 0 ? std::nullopt : std::optional(std::min(reach, INT64_MAX / 2));
}

// The sum of all that hides keys, or kNoValue.
ValueId BiasOf(Source& node, ValueId scores) {
  ValueId bias = node.OptionalInput(kMask);
  if (bias != kNoValue) {
    Require(node.type(bias).rank() <= 4, "the mask cannot be ", node.type(bias));
    bias = node.dtype(bias) == DType::kBool ? BiasFromMask(node, scores, bias, kMasked)
                                            : node.CastTo(node.dtype(scores), bias);
    if (node.opset() >= 24) bias = ExtendedToAllKeys(node, bias, scores);
  }
  const auto hide = [&](ValueId mask) {
    bias = SumOfPresent(node, bias, BiasFromMask(node, scores, mask, kMasked));
  };
  const auto keys_up_to = [&](int64_t ahead) {
    return CausalMask(
        node, scores,
        node.Apply(Mode::kAdd, {FirstPosition(node, scores), node.IntVector({ahead})}));
  };
  if (node.Flag("is_causal")) hide(keys_up_to(0));
  if (const auto right = Reach(node, "right_window_size")) hide(keys_up_to(*right));
  if (const auto left = Reach(node, "left_window_size"))
    hide(node.Apply(Mode::kNot, {keys_up_to(-*left - 1)}));
  if (KeyLengths(node) != kNoValue) hide(LengthMask(node, scores, KeyLengths(node)));
  return bias;
}

// `rows`, with zeros in place of the NaN of each query that sees no key.
ValueId ZeroedIfBlind(Source& node, ValueId rows, ValueId bias) {
  if (node.OptionalInput(kMask) == kNoValue && KeyLengths(node) == kNoValue &&
      !Reach(node, "left_window_size")) {
    return rows;
  }
  const bool is_scalar = node.type(bias).ranked && node.type(bias).rank() == 0;
  const ValueId peak = is_scalar ? bias : node.Add(Reduce{Reduce::Mode::kMax, {-1}}, {bias});
  const ValueId is_blind = node.Apply(Mode::kEqual, {peak, node.ScalarLike(peak, kMasked)});
  return node.Apply(Mode::kSelect, {is_blind, node.ScalarLike(rows, 0), rows});
}

// The precision is taken as a lower bound: no softmax runs in less than that of the scores.
ValueId SoftmaxOf(Source& node, ValueId scores) {
  enum { kFloat = 1, kFloat16 = 10, kDouble = 11, kBfloat16 = 16 };
  const int64_t precision = node.Int("softmax_precision").value_or(kFloat);
  if (!Dims{kFloat, kFloat16, kDouble, kBfloat16}.contains(precision)) {
    Unsupported("softmax_precision = ", precision);
  }
  const DType dtype = node.dtype(scores);
  const ValueId wide = node.CastTo(precision == kDouble ? DType::kF64 : dtype, scores);
  return node.CastTo(dtype, node.Add(Softmax{}, {wide}));
}

Outputs ImportAttention(Source& node) {
  const ValueId query = HeadsOf(node, kQuery, "q_num_heads");
  ValueId key = HeadsOf(node, kKey, "kv_num_heads");
  ValueId value = HeadsOf(node, kValue, "kv_num_heads");
  if (node.OptionalInput(kPastKey) != kNoValue || node.OptionalInput(kPastValue) != kNoValue) {
    key = node.Add(Concat{2}, {node.Input(kPastKey), key});
    value = node.Add(Concat{2}, {node.Input(kPastValue), value});
  }

  const ValueId scores =
      AttentionScores(node, Widened(node, query), Widened(node, key), node.Float("scale"));
  ValueId capped = scores;
  if (const double cap = node.Float("softcap").value_or(0); cap != 0) {
    if (cap < 0) Unsupported("a negative softcap");
    capped =
        Scaled(node, node.Activate({Activation::Kind::kTanh}, Scaled(node, scores, 1 / cap)), cap);
  }
  const ValueId bias = BiasOf(node, scores);
  const ValueId biased = SumOfPresent(node, capped, bias);
  const ValueId weights = SoftmaxOf(node, biased);
  ValueId y = WeighValues(node, weights, node.CastTo(node.dtype(weights), value));
  y = ZeroedIfBlind(node, y, bias);
  if (node.Rank(node.Input(kQuery)) == 3) y = HeadsLast(node, y);

  const std::array stages = {scores, capped, biased,
                             node.has_output(3) ? ZeroedIfBlind(node, weights, bias) : weights};
  const int64_t stage = node.Int("qk_matmul_output_mode").value_or(0);
  if (stage < 0 || stage >= std::ssize(stages)) Unsupported("qk_matmul_output_mode = ", stage);
  const DType dtype = node.dtype(query);
  return {node.CastTo(dtype, y), key, value,
          node.has_output(3) ? node.CastTo(dtype, stages[stage]) : kNoValue};
}

// Rotates the pairs of x's last axis, which are neighbours or half of it apart.
ValueId Rotated(Source& node, ValueId x, ValueId cosines, ValueId sines) {
  const bool interleaved = node.Flag("interleaved");
  const ValueId count = node.Apply(Mode::kDiv, {ExtentOf(node, x, 3), node.IntVector({2})});
  const ValueId two = node.IntVector({2});
  const ValueId same = node.IntVector({0, 0, 0});
  const ValueId paired =
      ShapeFrom(node, {same, interleaved ? count : two, interleaved ? two : count});
  const int axis = interleaved ? 4 : 3;
  const Reshape reshape = {.zero_copies = true};
  const std::vector<ValueId> parts = Unstack(node, node.Add(reshape, {x, paired}), axis, 2);
  const ValueId first =
      node.Apply(Mode::kMulAdd4, {parts[0], cosines, parts[1], node.Apply(Mode::kNegate, {sines})});
  const ValueId second = node.Apply(Mode::kMulAdd4, {parts[0], sines, parts[1], cosines});
  return node.Add(
      reshape, {Stack(node, {first, second}, axis), ShapeFrom(node, {same, ExtentOf(node, x, 3)})});
}

Outputs ImportRotaryEmbedding(Source& node) {
  const ValueId input = node.Input(0);
  node.NeedFloat(input);
  const bool joined = node.Rank(input) == 3;
  const ValueId x = Widened(node, joined ? SplitHeads(node, input, node.RequiredInt("num_heads"))
                                         : HeadsOf(node, 0, "num_heads"));
  const auto table = [&](int index) {
    ValueId rows = node.Input(index);
    if (node.OptionalInput(3) != kNoValue) rows = node.Add(Gather{}, {rows, node.Input(3)});
    Require(node.Rank(rows) == 3, "expected angles for each sample and step, got ",
            node.type(rows));
    return node.Add(Unsqueeze{.axes = {joined ? 2 : 1}}, {Widened(node, rows)});
  };

  ValueId y = kNoValue;
  if (const int64_t rotated = node.Int("rotary_embedding_dim").value_or(0); rotated == 0) {
    y = Rotated(node, x, table(1), table(2));
  } else {
    Require(rotated > 0, "rotary_embedding_dim cannot be ", rotated);
    const ValueId size = node.IntVector({rotated});
    const ValueId rest = node.Apply(Mode::kSub, {ExtentOf(node, x, 3), size});
    std::vector<ValueId> parts = node.AddNode(Split{3, 2}, {x, ShapeFrom(node, {size, rest})});
    parts[0] = Rotated(node, parts[0], table(1), table(2));
    y = node.Add(Concat{3}, parts);
  }
  return {node.CastTo(node.dtype(input), joined ? JoinHeads(node, y) : y)};
}

const Importers kFamily = {
    {"Attention", ImportAttention},
    {"RotaryEmbedding", ImportRotaryEmbedding},
};

}  // namespace
}  // namespace relite::onnx
