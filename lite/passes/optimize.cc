#include "lite/passes/optimize.h"

#include <array>
#include <numeric>

#include "dnn/naive/evaluate.h"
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

void RewriteSubgraphs(Graph& graph, Graph (*rewrite)(Graph, const std::vector<ValueId>&)) {
  for (Node& node : graph.nodes) {
    node.op = WithSubgraphs(node.op, [&](const Graph& subgraph) {
      return rewrite(subgraph, ValuesOf(subgraph.outputs));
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

// The elements that folding may make in all. Without this, a few nodes that each double a constant
// would fill the memory at load; a run asks for its memory at once, and is refused at once.
int64_t FoldingAllowance(const Graph& graph) {
  constexpr int64_t kForAnyGraph = 1 << 24;
  constexpr int64_t kStepsPerWeight = 16;
  int64_t elements = 0;
  for (const Value& value : graph.values) elements += value.constant ? value.constant.count() : 0;
  return kForAnyGraph + kStepsPerWeight * elements;
}

void FoldConstants(Graph& graph, bool keeps_codes = false) {
  int64_t allowance = FoldingAllowance(graph);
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
                if (elements > allowance) return;
                allowance -= elements;
                const std::vector<Tensor> results = naive::Evaluate(node.op, inputs, types);
                for (size_t i = 0; i < results.size(); ++i) {
                  Value& value = graph.values[node.outputs[i]];
                  value.type = results[i].type();
                  value.constant = results[i];
                }
              });
  }
}

}  // namespace

bool TakesOtherTypesOnCpu(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return node.op.As<Dequantize>() || ComputesInHalves(graph, node) ||
           std::ranges::any_of(SubgraphsOf(node.op), [](const Graph* subgraph) {
             return TakesOtherTypesOnCpu(*subgraph);
           });
  });
}

Graph UseCpuTypes(Graph graph, const std::vector<ValueId>& wanted) {
  BypassIdentities(graph);
  DropUnneededNodes(graph, wanted);
  RewriteSubgraphs(graph, UseCpuTypes);
  FoldConstants(graph, /*keeps_codes=*/true);
  DropUnneededNodes(graph, wanted);
  LowerQdq(graph, wanted);
  WidenHalves(graph);
  return graph;
}

Graph Optimize(Graph graph, const std::vector<ValueId>& wanted) {
  BypassIdentities(graph);
  DropUnneededNodes(graph, wanted);
  RewriteSubgraphs(graph, Optimize);
  FoldConstants(graph);
  KeepOwnExtents(graph);
  DropUnneededNodes(graph, wanted);

  // These come first, since the other rules would take their patterns apart.
  constexpr std::array<Rule, 5> kPatterns = {FindLayerNorm, FoldIntoLayerNorm, FindGroupNorm,
                                             FoldIntoGroupNorm, FindGelu};
  ApplyRules(graph, wanted, kPatterns);
  DropUnneededNodes(graph, wanted);

  constexpr std::array<Rule, 8> kRules = {FuseIntegerEpilogue, BatchNormToMulAdd, SimplifyPower,
                                          BoundsToClamp,       GateToActivation,  FoldAffine,
                                          FuseResidual,        FuseActivation};
  ApplyRules(graph, wanted, kRules);
  DropUnneededNodes(graph, wanted);
  ApplyRules(graph, wanted, std::array<Rule, 1>{ChainConvs});
  DropUnneededNodes(graph, wanted);
  DropUnreadConstants(graph, wanted);
  return graph;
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
