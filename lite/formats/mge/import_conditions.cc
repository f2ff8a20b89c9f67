// A mark becomes an Assert, and its readers are imported like any other operator. Where branches
// merge, the nodes behind each token's marks are copied into an If, and the originals go unused.
#include <utility>

#include "dnn/ops/bookkeeping.h"
#include "dnn/ops/reshape.h"
#include "lite/formats/mge/conditions.h"
#include "lite/formats/mge/source.h"
#include "lite/graph/control.h"

namespace relite::mge {
namespace {

using Mode = Elemwise::Mode;

constexpr Assert kMark = {"the value belongs to a branch that is not taken"};
constexpr int kDeepest = 16;
constexpr int64_t kMostNodes = 1 << 20;

// kNoValue unless the node is a mark.
ValueId TokenOf(const Node& node) {
  const auto* assertion = node.op.As<Assert>();
  return assertion != nullptr && assertion->failure == kMark.failure ? node.input(1) : kNoValue;
}

// The token under which `values` exist, or kNoValue. An inner token is newer than those around it.
ValueId InnermostToken(const Graph& graph, const std::vector<ValueId>& values) {
  std::vector<ValueId> tokens(graph.values.size(), kNoValue);
  const auto innermost = [&](const std::vector<ValueId>& ids) {
    ValueId token = kNoValue;
    for (const ValueId id : ids) token = id == kNoValue ? token : std::max(token, tokens[id]);
    return token;
  };
  for (const Node& node : graph.nodes) {
    const ValueId token = TokenOf(node) != kNoValue ? TokenOf(node) : innermost(node.inputs);
    for (const ValueId id : node.outputs) tokens[id] = token;
  }
  return innermost(values);
}

// The token of the branch in which `token` was computed, which ComputeTokens made an If's
// condition.
ValueId OuterToken(const Graph& graph, ValueId token) {
  const Node* node = ProducerOf(graph, token);
  return node != nullptr && node->op.As<If>() ? node->input(0) : kNoValue;
}

// The innermost token that surrounds them all, or kNoValue.
ValueId CommonOuterToken(const Graph& graph, const std::vector<ValueId>& tokens) {
  ValueId common = OuterToken(graph, tokens.front());
  for (const ValueId token : tokens) {
    for (ValueId outer = OuterToken(graph, token); outer != common;) {
      ValueId& inner = outer > common ? outer : common;
      inner = OuterToken(graph, inner);
    }
  }
  return common;
}

// Branches share subgraphs, so a small file could describe a huge or deep tree of them.
void CountNodes(const Graph& graph, int depth, int64_t& count) {
  count += std::ssize(graph.nodes) + 1;
  if (depth > kDeepest || count > kMostNodes) Unsupported("branches that nest too deeply");
  for (const Node& node : graph.nodes) {
    for (const Graph* subgraph : SubgraphsOf(node.op)) CountNodes(*subgraph, depth + 1, count);
  }
}

// `taken` while the token is true, and otherwise `skipped`.
Outputs Choose(Graph& graph, ValueId token, const Outputs& taken, const Outputs& skipped,
               const std::string& name) {
  std::vector<bool> marked(graph.values.size());
  for (const Node& node : graph.nodes) {
    const auto is_marked = [&](ValueId id) { return id != kNoValue && marked[id]; };
    const bool depends = TokenOf(node) == token || std::ranges::any_of(node.inputs, is_marked);
    for (const ValueId id : node.outputs) marked[id] = depends;
  }

  Graph then_branch, else_branch;
  std::vector<ValueId> inputs = {token};
  std::vector<ValueId> in_then(graph.values.size(), kNoValue), in_else = in_then;
  const auto capture = [&](ValueId id) {
    if (id == kNoValue) return kNoValue;
    if (in_then[id] == kNoValue && graph.constant(id)) {
      in_then[id] = then_branch.AddConstant(graph.constant(id));
      in_else[id] = else_branch.AddConstant(graph.constant(id));
    } else if (in_then[id] == kNoValue) {
      inputs.push_back(id);
      in_then[id] = then_branch.AddInput({}, graph.type(id), graph.type(id));
      in_else[id] = else_branch.AddInput({}, graph.type(id), graph.type(id));
    }
    return in_then[id];
  };
  for (const ValueId id : skipped) {
    Require(!marked[id], "a branch depends on a later one of the same merge");
    capture(id);
    else_branch.AddOutput({}, in_else[id]);
  }

  const std::vector<bool> needed =
      NeededNodes(graph, taken, [&](ValueId id) { return !marked[id]; });
  for (size_t i = 0; i < needed.size(); ++i) {
    if (!needed[i]) continue;
    const Node& node = graph.nodes[i];
    if (TokenOf(node) == token) {
      in_then[node.outputs[0]] = capture(node.input(0));
      continue;
    }
    std::vector<ValueId> operands = node.inputs;
    std::ranges::transform(operands, operands.begin(), capture);
    const Outputs results = then_branch.AddNode(node.op, operands, node.name);
    for (size_t j = 0; j < results.size(); ++j) in_then[node.outputs[j]] = results[j];
  }
  for (const ValueId id : taken) then_branch.AddOutput({}, capture(id));
  int64_t count = 0;
  CountNodes(then_branch, 0, count);
  return graph.AddNode(If{std::make_shared<const Graph>(std::move(then_branch)),
                          std::make_shared<const Graph>(std::move(else_branch))},
                       inputs, name);
}

ValueId Marked(Source& op, ValueId value, ValueId token) {
  return token == kNoValue ? value : op.Add(kMark, {value, token});
}

// Inside a branch, tokens are false while that is not taken, so that they always exist.
Outputs ComputeTokens(Source& op, ValueId outer, Outputs tokens) {
  for (ValueId& token : tokens) token = op.ReshapeTo({1}, token);
  if (outer == kNoValue) return tokens;
  const Outputs never(tokens.size(), op.CastTo(DType::kBool, op.IntVector({0})));
  return Choose(op.graph(), outer, tokens, never, op.name());
}

Outputs ImportPredicate(Source& op) {
  const auto& params = op.Params<fb::CondExecPred>();
  Require(params.mode() <= fb::PredicateMode::PIECEWISE, "the mode is unknown");
  const std::vector<ValueId> inputs = op.Inputs();
  const ValueId value = inputs.back();
  // A token is true if its key is the first that stops the search.
  ValueId searching = op.CastTo(DType::kBool, op.IntVector({1}));
  Outputs tokens;
  for (const ValueId key : std::span(inputs).first(inputs.size() - 1)) {
    const ValueId distance = op.Apply(Mode::kAbs, {op.Apply(Mode::kSub, {value, key})});
    ValueId stops = IsFloat(op.dtype(value))
                        ? op.Apply(Mode::kLess, {distance, op.ScalarLike(value, params.epsilon())})
                        : op.Apply(Mode::kEqual, {value, key});
    if (params.mode() == fb::PredicateMode::PIECEWISE) {
      stops = op.Apply(Mode::kAnd,
                       {op.Apply(Mode::kLess, {value, key}), op.Apply(Mode::kNot, {stops})});
    }
    tokens.push_back(op.Apply(Mode::kAnd, {searching, stops}));
    searching = op.Apply(Mode::kXor, {searching, tokens.back()});
  }
  if (params.mode() != fb::PredicateMode::CASE) tokens.push_back(searching);
  return ComputeTokens(op, InnermostToken(op.graph(), inputs), tokens);
}

Outputs ImportLogical(Source& op) {
  // The last three modes negate the first three.
  constexpr Mode kModes[] = {Mode::kOr, Mode::kAnd, Mode::kXor};
  const auto mode = static_cast<size_t>(op.Params<fb::CondExecPredLogical>().mode());
  Require(mode < 2 * std::size(kModes), "the mode is unknown");
  const std::vector<ValueId> tokens = op.Inputs();
  ValueId result = tokens.front();
  for (const ValueId token : std::span(tokens).subspan(1)) {
    result = op.Apply(kModes[mode % std::size(kModes)], {result, token});
  }
  if (mode >= std::size(kModes)) result = op.Apply(Mode::kNot, {result});
  return ComputeTokens(op, CommonOuterToken(op.graph(), tokens), {result});
}

Outputs ImportMark(Source& op) {
  Outputs values = op.Inputs();
  const ValueId token = values.back();
  values.pop_back();
  for (ValueId& value : values) value = Marked(op, value, token);
  return values;
}

ValueId IsExactlyOne(Source& op, const std::vector<ValueId>& tokens) {
  ValueId count = op.IntVector({0});
  for (const ValueId token : tokens) {
    count = op.Apply(Mode::kAdd, {count, op.CastTo(DType::kI64, token)});
  }
  return op.Apply(Mode::kEqual, {count, op.IntVector({1})});
}

// Inputs: each branch's values; then for SUM the results' shapes, and for SUM_COND_OUT a token.
Outputs ImportMerge(Source& op) {
  const auto& params = op.Params<fb::CondExecMerge>();
  const fb::MergeMode mode = params.mode();
  Require(mode <= fb::MergeMode::SUM_COND_OUT, "the mode is unknown");
  const bool sums = mode >= fb::MergeMode::SUM;
  const std::vector<ValueId> inputs = op.Inputs();
  const int64_t width = params.output_count();
  const int64_t count = std::ssize(inputs) - (mode == fb::MergeMode::SUM ? width : sums ? 1 : 0);
  Require(width > 0 && count > 0 && count % width == 0, inputs.size(), " inputs do not suit ",
          width, " outputs");

  std::vector<Outputs> branches;
  std::vector<ValueId> tokens;
  for (auto first = inputs.begin(); first != inputs.begin() + count; first += width) {
    tokens.push_back(InnermostToken(op.graph(), branches.emplace_back(first, first + width)));
    Require(tokens.back() != kNoValue, "a branch has no condition");
  }
  const ValueId outer = CommonOuterToken(op.graph(), tokens);

  // Every If reads what has been merged so far, and so depends on this check.
  constexpr Assert kOne = {"exactly one of the merged branches must be taken"};
  const ValueId is_one = sums ? kNoValue : Marked(op, IsExactlyOne(op, tokens), outer);
  Outputs merged;
  for (int64_t i = 0; i < width; ++i) {
    ValueId zero = op.ReshapeTo(Dims::Filled(op.Rank(inputs[i]), 1), op.ScalarLike(inputs[i], 0));
    if (mode == fb::MergeMode::SUM) zero = op.Add(Broadcast{}, {zero, inputs[count + i]});
    merged.push_back(sums ? zero : op.Add(kOne, {zero, is_one}));
  }
  for (size_t b = 0; b < branches.size(); ++b) {
    const Outputs before = std::exchange(merged, branches[b]);
    for (int64_t i = 0; sums && i < width; ++i)
      merged[i] = op.Apply(Mode::kAdd, {before[i], merged[i]});
    for (ValueId token = tokens[b]; token != outer; token = OuterToken(op.graph(), token)) {
      merged = Choose(op.graph(), token, merged, before, op.name());
    }
  }
  const ValueId token = mode == fb::MergeMode::SUM_COND_OUT ? inputs.back() : outer;
  for (ValueId& value : merged) value = Marked(op, value, token);
  return merged;
}

const Importers kFamily = {
    {"CondExecMark", ImportMark},
    {"CondExecMerge", ImportMerge},
    {"CondExecPred", ImportPredicate},
    {"CondExecPredLogical", ImportLogical},
};

}  // namespace

ValueId OrEmptyTensor(Graph& graph, ValueId value) {
  const TensorType type = graph.type(value);
  const Tensor empty({type.dtype, Dims::Filled(std::max(type.rank(), 1), 0)});
  for (ValueId token; (token = InnermostToken(graph, {value})) != kNoValue;) {
    value = Choose(graph, token, {value}, {graph.AddConstant(empty)}, {}).front();
  }
  return value;
}

}  // namespace relite::mge
