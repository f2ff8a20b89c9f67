// Layers that carry a state along a sequence.
#include <cctype>

#include "dnn/ops/conv.h"
#include "dnn/ops/matmul.h"
#include "dnn/ops/recurrent.h"
#include "lite/formats/onnx/parts.h"

namespace relite::onnx {
namespace {

using Cell = Recurrent::Cell;
using Kind = GateFunction::Kind;

struct NamedFunction {
  std::string_view name;
  GateFunction defaults;
  int parameters = 0;  // None, alpha, or alpha and beta.
};

constexpr NamedFunction kFunctions[] = {
    {"affine", {Kind::kAffine, 1, 0}, 2},
    {"elu", {Kind::kElu, 1}, 1},
    {"hardsigmoid", {Kind::kHardSigmoid, 0.2f, 0.5f}, 2},
    {"leakyrelu", {Kind::kLeakyRelu, 0.01f}, 1},
    {"relu", {Kind::kRelu}},
    {"scaledtanh", {Kind::kScaledTanh, 1, 1}, 2},
    {"sigmoid", {Kind::kSigmoid}},
    {"softplus", {Kind::kSoftplus}},
    {"softsign", {Kind::kSoftsign}},
    {"tanh", {Kind::kTanh}},
    {"thresholdedrelu", {Kind::kThresholdedRelu, 1}, 1},
};

// Only a function that has an alpha or a beta takes the next one from its list.
std::vector<GateFunction> FunctionsOf(Source& node) {
  const std::vector<float> alphas = node.Floats("activation_alpha").value_or(std::vector<float>());
  const std::vector<float> betas = node.Floats("activation_beta").value_or(std::vector<float>());
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<GateFunction> functions;
  for (const std::string_view name :
       node.Strings("activations").value_or(std::vector<std::string_view>())) {
    // Exporters disagree on the case.
    const NamedFunction* found = std::ranges::find_if(kFunctions, [&](const NamedFunction& known) {
      return std::ranges::equal(known.name, name, {}, {},
                                [](unsigned char letter) { return std::tolower(letter); });
    });
    if (found == std::end(kFunctions)) Unsupported("the activation ", Quoted(name));
    GateFunction& function = functions.emplace_back(found->defaults);
    if (found->parameters >= 1 && alpha != alphas.end()) function.alpha = *alpha++;
    if (found->parameters == 2 && beta != betas.end()) function.beta = *beta++;
  }
  return functions;
}

// One operator for each direction.
std::vector<Recurrent> DirectionsOf(Source& node, Cell cell) {
  Recurrent op = {cell};
  if (const std::optional<float> clip = node.Float("clip")) {
    Require(*clip > 0, "clip cannot be ", *clip);
    op.clip = *clip;
  }
  op.input_forget = cell == Cell::kLstm && node.Flag("input_forget");
  op.linear_before_reset = cell == Cell::kGru && node.Int("linear_before_reset").value_or(0) != 0;

  const std::string_view direction = node.String("direction").value_or("forward");
  if (direction != "forward" && direction != "reverse" && direction != "bidirectional") {
    Unsupported("direction = ", Quoted(direction));
  }
  std::vector<Recurrent> ops(direction == "bidirectional" ? 2 : 1, op);
  ops.back().reverse = direction != "forward";

  const std::vector<GateFunction> functions = FunctionsOf(node);
  if (functions.empty()) return ops;
  const size_t needed = ops.size() * (cell == Cell::kLstm ? 3 : cell == Cell::kGru ? 2 : 1);
  // RNN's default names two functions, however many directions there are.
  Require(functions.size() == needed || (cell == Cell::kSimple && functions.size() == 2),
          "expected ", needed, " activations, got ", functions.size());
  auto next = functions.begin();
  for (Recurrent& each : ops) {
    if (cell != Cell::kSimple) each.gate = *next++;
    each.candidate = *next++;
    if (cell == Cell::kLstm) each.output = *next++;
  }
  return ops;
}

struct Biases {
  ValueId projected = kNoValue;  // A vector for all directions and gates.
  ValueId reset = kNoValue;      // A row for each direction.
};

// The file has one bias for the input's product and one for the state's. They add up, except where
// GRU resets the second.
Biases BiasesOf(Source& node, const Recurrent& op) {
  const ValueId both = WidenedIfPresent(node, node.OptionalInput(3));
  if (both == kNoValue) return {};
  std::vector<ValueId> parts = node.AddNode(Split{1, 2}, {both});
  Biases biases;
  if (op.linear_before_reset) {
    std::vector<ValueId> gates = node.AddNode(Split{1, op.GateCount()}, {parts[1]});
    biases.reset = gates.back();
    gates.back() = FilledLike(node, both, 0, node.Add(Shape{}, {biases.reset}));
    parts[1] = node.Add(Concat{1}, gates);
  }
  biases.projected = node.ReshapeTo({-1}, node.Apply(Elemwise::Mode::kAdd, parts));
  return biases;
}

template <Cell kCell>
Outputs ImportRecurrent(Source& node) {
  node.NeedFloat(node.Input(0));
  const std::vector<Recurrent> ops = DirectionsOf(node, kCell);
  const int64_t directions = std::ssize(ops);
  const bool batch_first = node.Flag("layout");
  if (const std::optional<int64_t> units = node.Int("hidden_size")) {
    Require(MayEqual(*units, KnownExtent(node, node.Input(2), 2)), "hidden_size ", *units,
            " does not suit the recurrent weights ", node.type(node.Input(2)));
  }

  const Biases biases = BiasesOf(node, ops[0]);
  const ValueId weights = node.Add(Flatten{.axis = 2}, {Widened(node, node.Input(1))});
  std::vector<ValueId> factors = {Widened(node, node.Input(0)), weights};
  if (biases.projected != kNoValue) factors.push_back(biases.projected);
  ValueId projected = node.Add(MatMul{.transpose_b = true}, factors);
  if (batch_first) projected = node.Add(Transpose{{1, 0, 2}}, {projected});

  const auto per_direction = [&](ValueId all, int axis) {
    return all == kNoValue ? std::vector(directions, kNoValue)
                           : Unstack(node, Widened(node, all), axis, directions);
  };
  const auto of_lstm = [&](int input) {
    return kCell == Cell::kLstm ? node.OptionalInput(input) : kNoValue;
  };
  const int state_axis = batch_first ? 1 : 0;  // Where a state has its directions.
  const std::vector<ValueId> inputs[] = {
      node.AddNode(Split{2, directions}, {projected}),
      per_direction(node.Input(2), 0),
      std::vector(directions, node.OptionalInput(4)),
      per_direction(node.OptionalInput(5), state_axis),
      per_direction(of_lstm(6), state_axis),
      per_direction(of_lstm(7), 0),
      per_direction(biases.reset, 0),
  };

  std::vector<std::vector<ValueId>> results(kCell == Cell::kLstm ? 3 : 2);
  for (int64_t direction = 0; direction < directions; ++direction) {
    std::vector<ValueId> own;
    for (const std::vector<ValueId>& input : inputs) own.push_back(input[direction]);
    const std::vector<ValueId> computed = node.AddNode(ops[direction], own);
    for (size_t i = 0; i < results.size(); ++i) results[i].push_back(computed[i]);
  }
  Outputs outputs = {Stack(node, results[0], 1)};
  if (batch_first) outputs[0] = node.Add(Transpose{{2, 0, 1, 3}}, {outputs[0]});
  for (size_t i = 1; i < results.size(); ++i)
    outputs.push_back(Stack(node, results[i], state_axis));
  for (ValueId& output : outputs) output = node.CastTo(node.dtype(node.Input(0)), output);
  return outputs;
}

Outputs ImportLinearAttention(Source& node) {
  const std::string_view rule = node.String("update_rule").value_or("gated_delta");
  const bool gated = rule == "gated" || rule == "gated_delta";
  const bool delta = rule == "delta" || rule == "gated_delta";
  if (!gated && !delta && rule != "linear") Unsupported("update_rule = ", Quoted(rule));
  node.Ignore("chunk_size");
  const int64_t query_heads = node.RequiredInt("q_num_heads");
  int64_t heads = node.RequiredInt("kv_num_heads");
  ValueId query = SplitHeads(node, node.Input(0), query_heads);
  ValueId key = SplitHeads(node, node.Input(1), heads);
  if (const int64_t value_heads = node.opset() >= 29 ? node.Int("v_num_heads").value_or(0) : 0;
      value_heads != 0) {
    Require(query_heads == heads && value_heads > 0 && value_heads % heads == 0, value_heads,
            " value heads cannot share ", query_heads, " query and ", heads, " key heads");
    const ValueId shared = node.Apply(
        Elemwise::Mode::kDiv,
        {CountUpTo(node, node.IntVector({value_heads})), node.IntVector({value_heads / heads})});
    query = node.Add(Gather{2}, {query, shared});
    key = node.Add(Gather{2}, {key, shared});
    heads = value_heads;
  }
  const std::vector<ValueId> outputs =
      node.AddNode(LinearAttention{node.Float("scale").value_or(0)},
                   {query, key, SplitHeads(node, node.Input(2), heads), node.OptionalInput(3),
                    gated ? SplitHeads(node, node.Input(4), heads) : kNoValue,
                    delta ? node.Input(5) : kNoValue});
  return {JoinHeads(node, outputs[0]), outputs[1]};
}

// A depthwise convolution over the input, with the previous call's last positions in front.
Outputs ImportCausalConvWithState(Source& node) {
  const std::string_view activation = node.String("activation").value_or("none");
  if (activation != "none" && activation != "silu" && activation != "swish") {
    Unsupported("activation = ", Quoted(activation));
  }
  const ValueId x = node.Input(0);
  const ValueId filter = node.Input(1);
  const int64_t channels = std::max(KnownExtent(node, filter, 0), KnownExtent(node, x, 1));
  if (channels == kUnknown) Unsupported("a number of channels that is not known at load time");

  const int64_t dilation = node.opset() >= 29 ? node.Int("dilation").value_or(1) : 1;
  Require(dilation > 0, "dilation cannot be ", dilation);
  const ValueId earlier_taps =
      node.Apply(Elemwise::Mode::kSub, {ExtentOf(node, filter, 2), node.IntVector({1})});
  const ValueId remembered =
      node.Apply(Elemwise::Mode::kMul, {earlier_taps, node.IntVector({dilation})});
  ValueId past = node.OptionalInput(3);
  const ValueId state_shape =
      ShapeFrom(node, {ExtentsOf(node, past == kNoValue ? x : past, 0, 2), remembered});
  // The reshape fails for a state of another length.
  past = past == kNoValue ? FilledLike(node, x, 0, state_shape)
                          : node.Add(Reshape{}, {past, state_shape});
  const ValueId joined = node.Add(Concat{2}, {past, x});

  std::vector<ValueId> inputs = {joined, filter};
  if (node.OptionalInput(2) != kNoValue) inputs.push_back(node.Input(2));
  // Without new positions no window fits, so one is added and its result dropped.
  const bool may_be_empty = MayEqual(KnownExtent(node, x, 2), 0);
  const Window window = {.dilation = {dilation}, .pad_end = {may_be_empty ? 1 : 0}};
  ValueId y = node.Add(Conv{window, channels}, inputs);
  if (activation != "none") y = node.Activate({Activation::Kind::kSilu}, y);
  const ValueId length = ExtentOf(node, x, 2);
  if (may_be_empty) y = SliceAxis(node, y, 2, node.IntVector({0}), length);
  return {y, SliceAxis(node, joined, 2, length, node.IntVector({INT64_MAX}))};
}

const Importers kFamily = {
    {"CausalConvWithState", ImportCausalConvWithState},
    {"GRU", ImportRecurrent<Cell::kGru>},
    {"LSTM", ImportRecurrent<Cell::kLstm>},
    {"LinearAttention", ImportLinearAttention},
    {"RNN", ImportRecurrent<Cell::kSimple>},
};

}  // namespace
}  // namespace relite::onnx
