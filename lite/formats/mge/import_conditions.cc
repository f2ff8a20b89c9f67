// A mark becomes an Assert, and its readers are imported like any other operator. Where branches
// merge, the nodes behind each token's marks are copied into an If, and the originals go unused.
#include <set>
#include <unordered_map>
#include <utility>

#include "dnn/ops/bookkeeping.h"
#include "dnn/ops/reshape.h"
#include "lite/formats/mge/conditions.h"
#include "lite/formats/mge/source.h"
#include "lite/graph/control.h"
#include "lite/graph/limits.h"

namespace relite::mge {
namespace {

using Mode = Elemwise::Mode;

constexpr Assert kMark = {"the value belongs to a branch that is not taken"};
constexpr int kDeepest = 16;

// kNoValue unless the node is a mark.
ValueId TokenOf(const Node& node) {
  const auto* assertion = node.op.As<Assert>();
  return assertion != nullptr && assertion->failure == kMark.failure ? node.input(1) : kNoValue;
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

ValueId Marked(Source& op, ValueId value, ValueId token) {
  return op.branches().Mark(value, token, op.name());
}

// Inside a branch, tokens are false while that is not taken, so that they always exist.
Outputs ComputeTokens(Source& op, ValueId outer, Outputs tokens) {
  for (ValueId& token : tokens) token = op.ReshapeTo({1}, token);
  if (outer == kNoValue) return tokens;
  int depth = 0;
  for (ValueId token = outer; token != kNoValue; token = OuterToken(op.graph(), token)) {
    if (++depth > kDeepest) Unsupported("branches that nest too deeply");
  }
  const Outputs never(tokens.size(), op.CastTo(DType::kBool, op.IntVector({0})));
  return op.branches().Choose(outer, tokens, never, op.name());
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
  return ComputeTokens(op, op.branches().InnermostToken(inputs), tokens);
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
    tokens.push_back(op.branches().InnermostToken(branches.emplace_back(first, first + width)));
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
      merged = op.branches().Choose(token, merged, before, op.name());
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

ValueId Branches::Mark(ValueId value, ValueId token, const std::string& name) {
  return token == kNoValue ? value : graph_.Add(kMark, {value, token}, name);
}

Branches::Tokens Branches::TokensOf(const std::vector<ValueId>& values) const {
  Tokens all;
  for (const ValueId id : values) {
    if (id == kNoValue) continue;
    all = {std::max(all.innermost, tokens_[id].innermost),
           std::max(all.newest, tokens_[id].newest)};
  }
  return all;
}

void Branches::CatchUp() {
  tokens_.resize(graph_.values.size());
  for (; nodes_seen_ < graph_.nodes.size(); ++nodes_seen_) {
    const Node& node = graph_.nodes[nodes_seen_];
    Tokens tokens = TokensOf(node.inputs);
    if (const ValueId own = TokenOf(node); own != kNoValue)
      tokens = {own, std::max(own, tokens.newest)};
    for (const ValueId id : node.outputs) tokens_[id] = tokens;
  }
}

ValueId Branches::InnermostToken(const std::vector<ValueId>& values) {
  CatchUp();
  return TokensOf(values).innermost;
}

std::vector<const Node*> Branches::MarkedNodes(ValueId token, std::vector<ValueId> values) {
  CatchUp();
  std::set<const Node*> suspects;
  while (!values.empty()) {
    const ValueId id = values.back();
    values.pop_back();
    if (id == kNoValue || tokens_[id].newest < token) continue;
    const Node* node = ProducerOf(graph_, id);
    if (!suspects.insert(node).second) continue;
    values.insert(values.end(), node->inputs.begin(), node->inputs.end());
    nodes_walked_ += std::ssize(node->inputs);
    constexpr int64_t kMostWalked = 16 * kMostNodes;
    if (nodes_walked_ > kMostWalked) Unsupported("branches that overlap too much");
  }

  std::vector<const Node*> nodes;
  std::set<ValueId> marked;
  const auto is_marked = [&](ValueId id) { return marked.contains(id); };
  for (const Node* node : suspects) {
    if (TokenOf(*node) != token && std::ranges::none_of(node->inputs, is_marked)) continue;
    marked.insert(node->outputs.begin(), node->outputs.end());
    nodes.push_back(node);
  }
  return nodes;
}

// Branches share subgraphs, so a small file could describe a huge or deep tree of them.
void Branches::CountNodes(const Graph& graph, int depth) {
  if (depth > kDeepest) Unsupported("branches that nest too deeply");
  RequireRoomForNodes(nodes_copied_ += std::ssize(graph.nodes) + 1);
  for (const Node& node : graph.nodes) {
    for (const Graph* subgraph : SubgraphsOf(node.op)) CountNodes(*subgraph, depth + 1);
  }
}

Outputs Branches::Choose(ValueId token, const Outputs& taken, const Outputs& skipped,
                         const std::string& name) {
  Require(MarkedNodes(token, skipped).empty(), "a branch depends on a later one of the same merge");
  Graph then_branch, else_branch;
  std::vector<ValueId> inputs = {token};
  std::unordered_map<ValueId, ValueId> in_then = {{kNoValue, kNoValue}}, in_else;
  const auto capture = [&](ValueId id) {
    if (in_then.contains(id)) return in_then[id];
    if (const Tensor constant = graph_.constant(id)) {
      in_else[id] = else_branch.AddConstant(constant);
      return in_then[id] = then_branch.AddConstant(constant);
    }
    inputs.push_back(id);
    in_else[id] = else_branch.AddInput({}, graph_.type(id), graph_.type(id));
    return in_then[id] = then_branch.AddInput({}, graph_.type(id), graph_.type(id));
  };
  for (const ValueId id : skipped) {
    capture(id);
    else_branch.AddOutput({}, in_else[id]);
  }

  for (const Node* node : MarkedNodes(token, taken)) {
    if (TokenOf(*node) == token) {
      in_then[node->outputs[0]] = capture(node->input(0));
      continue;
    }
    std::vector<ValueId> operands = node->inputs;
    std::ranges::transform(operands, operands.begin(), capture);
    const Outputs results = then_branch.AddNode(node->op, operands, node->name);
    for (size_t j = 0; j < results.size(); ++j) in_then[node->outputs[j]] = results[j];
  }
  for (const ValueId id : taken) then_branch.AddOutput({}, capture(id));
  CountNodes(then_branch, 0);
  return graph_.AddNode(If{std::make_shared<const Graph>(std::move(then_branch)),
                           std::make_shared<const Graph>(std::move(else_branch))},
                        inputs, name);
}

ValueId Branches::OrEmptyTensor(ValueId value) {
  const TensorType type = graph_.type(value);
  for (ValueId token; (token = InnermostToken({value})) != kNoValue;) {
    const Tensor empty({type.dtype, Dims::Filled(std::max(type.rank(), 1), 0)});
    value = Choose(token, {value}, {graph_.AddConstant(empty)}, {}).front();
  }
  return value;
}

}  // namespace relite::mge
