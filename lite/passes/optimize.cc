#include "lite/passes/optimize.h"

#include <array>
#include <numeric>
#include <unordered_set>

#include "dnn/core/work.h"
#include "dnn/naive/evaluate.h"
#include "dnn/ops/halves.h"
#include "dnn/ops/quantize.h"
#include "dnn/ops/reshape.h"
#include "lite/graph/control.h"
#include "lite/passes/attention.h"
#include "lite/passes/own_extents.h"
#include "lite/passes/qdq.h"
#include "lite/passes/rules.h"
#include "lite/passes/widen_halves.h"

namespace relite {
namespace {

void DropUnneededNodes(Graph& graph, const std::vector<ValueId>& wanted) {
  const std::vector<bool> needed = NeededNodes(graph, wanted);
  std::vector<Node> kept;
  for (size_t i = 0; i < needed.size(); ++i) {
    if (needed[i]) kept.push_back(std::move(graph.nodes[i]));
  }
  graph.nodes = std::move(kept);
}

// Lets go of the constants that folding made and then folded again.
void DropUnreadConstants(Graph& graph, const std::vector<ValueId>& wanted) {
  std::vector<bool> read(graph.values.size());
  for (const ValueId id : wanted) read[id] = true;
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) read[id] = true;
    }
  }
  for (size_t id = 0; id < read.size(); ++id) {
    if (!read[id]) graph.values[id].constant = {};
  }
}

template <typename Rewrite, typename... Rest>
void RewriteSubgraphs(Graph& graph, Rewrite rewrite, Rest&... rest) {
  for (Node& node : graph.nodes) {
    node.op = WithSubgraphs(node.op, [&](const Graph& subgraph) {
      return rewrite(subgraph, ValuesOf(subgraph.outputs), rest...);
    });
  }
}

void BypassIdentities(Graph& graph) {
  std::vector<ValueId> source(graph.values.size());
  std::iota(source.begin(), source.end(), 0);
  for (Node& node : graph.nodes) {
    for (ValueId& id : node.inputs) {
      if (id != kNoValue) id = source[id];
    }
    if (node.op.As<Identity>()) source[node.outputs[0]] = node.inputs[0];
  }
}

// A result much larger than its inputs, such as a broadcast, is cheaper to compute than to keep.
bool IsWorthKeeping(Operands inputs, const std::vector<TensorType>& outputs) {
  constexpr int64_t kAlwaysWorth = 1 << 18;
  int64_t budget = kAlwaysWorth;
  for (const Operand& input : inputs) budget += input.value ? input.count() : 0;
  return std::ranges::all_of(outputs, [&](const TensorType& output) {
    return output.is_known() && (budget -= output.count()) >= 0;
  });
}

// What folding and rules may do in a graph and its subgraphs together. Without this, a few nodes
// could fill the memory or compute for hours at load. A run is refused its memory at once, and can
// be cancelled.
struct Allowance {
  // Raises it for each constant that it has not met yet.
  void Grant(const Graph& graph) {
    constexpr int64_t kElementsPerWeight = 16;
    constexpr int64_t kOperationsPerWeight = 128;
    for (const Value& value : graph.values) {
      if (!value.constant || !met.insert(value.constant.data()).second) continue;
      elements += kElementsPerWeight * value.constant.count();
      operations += kOperationsPerWeight * value.constant.count();
      rewritten += kOperationsPerWeight * value.constant.count();
    }
  }

  int64_t elements = 1 << 24;
  int64_t operations = 1 << 26;
  int64_t rewritten = 1 << 26;  // Elements of the constants that rules make.
  std::unordered_set<const std::byte*> met;
};

void FoldConstants(Graph& graph, Allowance& allowance, bool keeps_codes = false) {
  for (const Node& node : graph.nodes) {
    if (keeps_codes && node.op.As<Dequantize>()) continue;
    const std::vector<Operand> inputs = graph.OperandsOf(node.inputs);
    if (!CanEvaluate(node.op, inputs)) continue;
    InContext([&] { return node.Label(); },
              [&] {
                const std::vector<TensorType> types = node.op.Infer(inputs);
                if (!IsWorthKeeping(inputs, types)) return;
                int64_t elements = 0;
                for (const TensorType& type : types) elements += type.count();
                if (elements > allowance.elements) return;
                // A product that cannot finish should not use up what the other nodes need.
                std::vector<Operand> outputs(types.size());
                for (size_t i = 0; i < types.size(); ++i) outputs[i] = Operand::Of(types[i]);
                if (node.op.Flops(inputs, outputs) / 2 > static_cast<double>(allowance.operations))
                  return;
                const auto results =
                    naive::EvaluateWithin(allowance.operations, node.op, inputs, types);
                if (!results) return;
                allowance.elements -= elements;
                for (size_t i = 0; i < results->size(); ++i) {
                  Value& value = graph.values[node.outputs[i]];
                  value.type = (*results)[i].type();
                  value.constant = (*results)[i];
                }
              });
  }
}

// Each scale in a long chain would have the same weights written again.
void ApplyRulesWithin(Graph& graph, const std::vector<ValueId>& wanted, std::span<const Rule> rules,
                      Allowance& allowance) {
  const WorkLimit limit(allowance.rewritten);
  try {
    ApplyRules(graph, wanted, rules);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCancelled) throw;  // Otherwise the rest stays as it is.
  }
}

Graph UseCpuTypesWithin(Graph graph, const std::vector<ValueId>& wanted, Allowance& allowance) {
  allowance.Grant(graph);
  BypassIdentities(graph);
  DropUnneededNodes(graph, wanted);
  RewriteSubgraphs(graph, UseCpuTypesWithin, allowance);
  FoldConstants(graph, allowance, /*keeps_codes=*/true);
  DropUnneededNodes(graph, wanted);
  LowerQdq(graph, wanted);
  WidenHalves(graph);
  return graph;
}

Graph OptimizeWithin(Graph graph, const std::vector<ValueId>& wanted, Allowance& allowance) {
  allowance.Grant(graph);
  BypassIdentities(graph);
  DropUnneededNodes(graph, wanted);
  RewriteSubgraphs(graph, OptimizeWithin, allowance);
  FoldConstants(graph, allowance);
  KeepOwnExtents(graph);
  DropUnneededNodes(graph, wanted);

  // These come first, since the other rules would take their patterns apart.
  constexpr std::array<Rule, 5> kPatterns = {FindLayerNorm, FoldIntoLayerNorm, FindGroupNorm,
                                             FoldIntoGroupNorm, FindGelu};
  ApplyRulesWithin(graph, wanted, kPatterns, allowance);
  DropUnneededNodes(graph, wanted);

  constexpr std::array<Rule, 8> kRules = {FuseIntegerEpilogue, BatchNormToMulAdd, SimplifyPower,
                                          BoundsToClamp,       GateToActivation,  FoldAffine,
                                          FuseResidual,        FuseActivation};
  ApplyRulesWithin(graph, wanted, kRules, allowance);
  DropUnneededNodes(graph, wanted);
  ApplyRules(graph, wanted, std::array<Rule, 1>{ChainConvs});
  DropUnneededNodes(graph, wanted);
  DropUnreadConstants(graph, wanted);
  return graph;
}

}  // namespace

bool TakesOtherTypesOnCpu(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return node.op.As<Dequantize>() || ComputesInHalves(graph, node) || PlainFormOf(node.op) ||
           std::ranges::any_of(SubgraphsOf(node.op), [](const Graph* subgraph) {
             return TakesOtherTypesOnCpu(*subgraph);
           });
  });
}

Graph UseCpuTypes(Graph graph, const std::vector<ValueId>& wanted) {
  Allowance allowance;
  return UseCpuTypesWithin(std::move(graph), wanted, allowance);
}

Graph UseDeviceHalves(Graph graph, const std::vector<ValueId>&) {
  RewriteSubgraphs(graph, UseDeviceHalves);
  for (Node& node : graph.nodes) node.op = PlainFormOf(node.op).value_or(node.op);
  return graph;
}

Graph Optimize(Graph graph, const std::vector<ValueId>& wanted) {
  Allowance allowance;
  return OptimizeWithin(std::move(graph), wanted, allowance);
}

Graph FuseForCpu(Graph graph, const std::vector<ValueId>& wanted) {
  RewriteSubgraphs(graph, FuseForCpu);
  FuseAttention(graph, wanted);
  DropUnneededNodes(graph, wanted);
  return graph;
}

Graph FuseChains(Graph graph, const std::vector<ValueId>& wanted) {
  RewriteSubgraphs(graph, FuseChains);
  ApplyRules(graph, wanted, std::array<Rule, 1>{ExtendChain});
  DropUnneededNodes(graph, wanted);
  return graph;
}

}  // namespace relite
