#include "lite/formats/onnx/survey.h"

#include "lite/formats/node_builder.h"
#include "lite/graph/limits.h"

namespace relite::onnx {
namespace {

// A few small functions that each call the next twice would otherwise fill any memory. This is
// about a million nodes.
constexpr int64_t kMostAddedWeight = 1 << 22;
// Importing recurses once per level, also on a thread with a small stack.
constexpr int kMostLevels = 64;

struct Expansion {
  int64_t weight = 0;
  int levels = 0;
  int64_t nodes = 0;
};

class Surveyor {
 public:
  Surveyor(const ModelMessage& model, Census& census) : model_(model), census_(census) {}

  // `level` counts the graphs and calls around this one.
  Expansion OfGraph(const GraphMessage& graph, int level) {
    RequireShallow(level);
    Expansion total = {.nodes = std::ssize(graph.nodes)};
    const auto add_own = [&](int64_t weight) {
      total.weight += weight;
      stored_weight_ += weight;
    };
    const auto add_inner = [&](const Expansion& inner) {
      total = {total.weight + inner.weight, std::max(total.levels, inner.levels + 1),
               total.nodes + inner.nodes};
      RequireShallow(level + total.levels);
      if (total.weight > stored_weight_ + kMostAddedWeight) {
        Unsupported("the ONNX model's functions expand to too many nodes");
      }
    };
    add_own(std::ssize(graph.initializers) + std::ssize(graph.inputs) + std::ssize(graph.outputs));
    for (const NodeMessage& node : graph.nodes) {
      census_.Count(QualifiedType(node));
      add_own(WeightOf(node));
      for (const GraphMessage* subgraph : SubgraphsOf(node))
        add_inner(OfGraph(*subgraph, level + 1));
      if (const FunctionMessage* function = FunctionOf(model_, node))
        add_inner(OfCall(node, *function, level + 1));
    }
    return total;
  }

 private:
  static void RequireShallow(int levels) {
    if (levels > kMostLevels) {
      Unsupported("the ONNX model's functions and subgraphs nest more than ", kMostLevels, " deep");
    }
  }

  Expansion OfCall(const NodeMessage& node, const FunctionMessage& function, int level) {
    const auto [slot, is_new] = functions_.try_emplace(&function);
    std::optional<Expansion>& expansion = slot->second;
    if (is_new) expansion = OfGraph(function.body, level);
    if (!expansion) {
      Fail(ErrorCode::kInvalidArgument, "the function ", Quoted(QualifiedType(node)),
           " calls itself");
    }
    return *expansion;
  }

  const ModelMessage& model_;
  Census& census_;
  int64_t stored_weight_ = 0;
  // Without a value while the function's body is being walked.
  std::map<const FunctionMessage*, std::optional<Expansion>> functions_;
};

}  // namespace

std::string QualifiedType(const NodeMessage& node) {
  return node.domain.empty() ? std::string(node.type) : StrCat(node.domain, "::", node.type);
}

const FunctionMessage* FunctionOf(const ModelMessage& model, const NodeMessage& node) {
  const auto found = model.functions.find({node.domain, node.type, node.overload});
  return found == model.functions.end() ? nullptr : &found->second;
}

int64_t WeightOf(const NodeMessage& node) {
  constexpr size_t kElementsPerUnit = 16;
  size_t weight = 1 + node.inputs.size() + node.outputs.size() + node.attributes.size();
  for (const AttributeMessage& attribute : node.attributes) {
    std::visit(
        [&](const auto& value) {
          if constexpr (requires { value.size(); }) weight += value.size() / kElementsPerUnit;
        },
        attribute.value);
  }
  return static_cast<int64_t>(weight);
}

int64_t Survey(const ModelMessage& model, Census& census) {
  const Expansion whole = Surveyor(model, census).OfGraph(model.graph, 0);
  RequireRoomForNodes(whole.nodes);
  return whole.weight;
}

}  // namespace relite::onnx
