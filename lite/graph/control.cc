#include "lite/graph/control.h"

namespace relite {
namespace {

const TensorType& OutputType(const Graph& graph, size_t index) {
  return graph.type(graph.outputs[index].value);
}

void RequireScalar(const TensorType& type, DType dtype, const char* what) {
  Require(type.dtype == dtype && MayEqual(type.count(), 1), what, " must be one ", dtype, ", got ",
          type);
}

// `given` are the subgraph's inputs from `first` on.
void RequireInputs(const Graph& graph, size_t first, Operands given) {
  Require(graph.inputs.size() == first + given.size(), "a subgraph has ", graph.inputs.size(),
          " inputs, but gets ", first + given.size());
  for (int i = 0; i < given.size(); ++i) {
    const TensorType& accepted = graph.type(graph.inputs[first + i].value);
    Require(given[i].present && MayEqual(given[i].type(), accepted), "a subgraph takes ", accepted,
            ", but gets ", given[i].type());
  }
}

}  // namespace

TensorType Either(const TensorType& a, const TensorType& b) {
  Require(a.dtype == b.dtype, "a result may be ", a.dtype, " or ", b.dtype);
  if (!a.ranked || !b.ranked || a.rank() != b.rank()) return TensorType::Unranked(a.dtype);
  TensorType type = a;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] != b.shape[axis]) type.shape[axis] = kUnknown;
  }
  return type;
}

std::vector<TensorType> If::Infer(Operands inputs) const {
  RequireScalar(inputs[0], DType::kBool, "the condition");
  const Operands captured(inputs.begin() + 1, inputs.end());
  RequireInputs(*then_branch, 0, captured);
  RequireInputs(*else_branch, 0, captured);
  const size_t count = then_branch->outputs.size();
  Require(else_branch->outputs.size() == count, "the branches have ", count, " and ",
          else_branch->outputs.size(), " outputs");
  std::vector<TensorType> outputs;
  outputs.reserve(count);
  for (size_t i = 0; i < count; ++i)
    outputs.push_back(Either(OutputType(*then_branch, i), OutputType(*else_branch, i)));
  return outputs;
}

std::vector<TensorType> Loop::Infer(Operands inputs) const {
  Require(carried >= 0 && inputs.size() >= kFirstCarried + carried &&
              std::ssize(body->outputs) > carried,
          "the loop or its body lacks some of the ", carried, " carried values");
  Require(inputs.has(0) || inputs.has(1),
          "a loop without a trip count and a condition would never end");
  if (inputs.has(0)) RequireScalar(inputs[0], DType::kI64, "the trip count");
  if (inputs.has(1)) RequireScalar(inputs[1], DType::kBool, "the condition");
  RequireScalar(OutputType(*body, 0), DType::kBool, "the body's condition");
  RequireInputs(*body, kFirstCarried, Operands(inputs.begin() + kFirstCarried, inputs.end()));

  std::vector<TensorType> outputs;
  for (int i = 0; i + 1 < std::ssize(body->outputs); ++i) {
    TensorType type = OutputType(*body, i + 1);
    if (i < carried) {
      type = Either(inputs[kFirstCarried + i], type);
    } else if (type.ranked) {
      type.shape.push_back(kUnknown);
      std::rotate(type.shape.begin(), type.shape.end() - 1, type.shape.end());
    }
    outputs.push_back(type);
  }
  return outputs;
}

std::vector<const Graph*> SubgraphsOf(const Op& op) {
  if (const auto* branches = op.As<If>())
    return {branches->then_branch.get(), branches->else_branch.get()};
  if (const auto* loop = op.As<Loop>()) return {loop->body.get()};
  return {};
}

Op WithSubgraphs(const Op& op, const std::function<Graph(const Graph&)>& rewrite) {
  const auto rewritten = [&](const std::shared_ptr<const Graph>& graph) {
    return std::make_shared<const Graph>(rewrite(*graph));
  };
  if (const auto* branches = op.As<If>())
    return If{rewritten(branches->then_branch), rewritten(branches->else_branch)};
  if (const auto* loop = op.As<Loop>()) return Loop{rewritten(loop->body), loop->carried};
  return op;
}

}  // namespace relite
