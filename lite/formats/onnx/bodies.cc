#include "lite/formats/onnx/bodies.h"

#include "lite/graph/control.h"

namespace relite::onnx {
namespace {

struct Body {
  Subgraph subgraph;
  Outputs results;
};

// Widens `types` to cover what the body gives back, and tells whether any changed.
bool Widen(std::vector<TensorType>& types, Body& body) {
  Require(body.results.size() > types.size(), "the body has ", body.results.size(),
          " outputs, too few for a condition and ", types.size(), " carried values");
  bool changed = false;
  for (size_t i = 0; i < types.size(); ++i) {
    const TensorType wider = Either(types[i], body.subgraph.graph().type(body.results[1 + i]));
    changed |= wider != types[i];
    types[i] = wider;
  }
  return changed;
}

Body BuildBody(Scope& scope, Knowledge knowledge, const std::vector<ValueId>& carried,
               const std::function<Outputs(const Trip&)>& build) {
  std::vector<TensorType> types;
  types.reserve(carried.size());
  for (const ValueId value : carried)
    types.push_back(Loosened(scope.graph().type(value), knowledge));
  while (true) {
    Body body = {Subgraph(scope.graph(), knowledge)};
    Scope inner = scope.Within(body.subgraph);
    Trip trip = {inner, body.subgraph, body.subgraph.AddInput({DType::kI64, {}}),
                 body.subgraph.AddInput({DType::kBool, {}})};
    for (const TensorType& type : types) trip.carried.push_back(body.subgraph.AddInput(type));
    body.results = build(trip);
    if (IsRefused(body.results) || !Widen(types, body)) return body;
  }
}

}  // namespace

bool IsRefused(const Outputs& outputs) { return std::ranges::count(outputs, kRefused) > 0; }

void AttemptLoosely(Scope& scope, const std::function<void(Knowledge)>& attempt) {
  const size_t refused_before = scope.refusals().size();
  std::exception_ptr first_error;
  for (const Knowledge knowledge : {Knowledge::kExtents, Knowledge::kRank, Knowledge::kDType}) {
    try {
      attempt(knowledge);
      // Refusals for want of a rank would only hide why the subgraph is invalid.
      if (knowledge != Knowledge::kDType || scope.refusals().size() == refused_before) return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalidArgument) throw;
      if (!first_error) first_error = std::current_exception();
    }
    scope.refusals().resize(refused_before);
  }
  std::rethrow_exception(first_error);
}

Outputs AddLoop(Scope& scope, const std::string& name, const LoopInputs& inputs,
                const std::function<Outputs(const Trip&)>& build) {
  Outputs outputs = {kRefused};
  AttemptLoosely(scope, [&](Knowledge knowledge) {
    Body body = BuildBody(scope, knowledge, inputs.carried, build);
    if (IsRefused(body.results)) return;
    for (const ValueId result : body.results) body.subgraph.AddOutput(result);
    const std::vector<ValueId> captured = body.subgraph.Captured();
    std::vector<ValueId> operands = {inputs.most_trips, inputs.condition};
    operands.insert(operands.end(), inputs.carried.begin(), inputs.carried.end());
    operands.insert(operands.end(), captured.begin(), captured.end());
    const Loop loop = {body.subgraph.Finish(captured), static_cast<int>(inputs.carried.size())};
    outputs = scope.graph().AddNode(loop, std::move(operands), name);
  });
  return outputs;
}

}  // namespace relite::onnx
