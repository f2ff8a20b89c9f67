// If and Loop, and the operators that test for an optional value.
#include "dnn/ops/reshape.h"
#include "lite/formats/onnx/bodies.h"
#include "lite/formats/onnx/source.h"
#include "lite/graph/control.h"

namespace relite::onnx {
namespace {

ValueId BoolConstant(Source& node, bool value) {
  const Bool stored = {value};
  return node.Constant(Tensor::FromBytes({DType::kBool, {}}, std::as_bytes(std::span(&stored, 1))));
}

Outputs Checked(const Source& node, Outputs outputs) {
  if (IsRefused(outputs)) outputs.assign(node.output_count(), kRefused);
  Require(outputs.size() >= node.output_count(), "it has ", node.output_count(),
          " outputs, but its subgraph gives ", outputs.size());
  return outputs;
}

// Nothing if the branch is refused.
std::optional<Subgraph> ImportBranch(Scope& scope, const GraphMessage& message) {
  std::optional<Subgraph> branch;
  AttemptLoosely(scope, [&](Knowledge knowledge) {
    Subgraph subgraph(scope.graph(), knowledge);
    const Outputs outputs = scope.Within(subgraph).ImportBody(message, {});
    if (IsRefused(outputs)) return;
    for (const ValueId output : outputs) subgraph.AddOutput(output);
    branch = std::move(subgraph);
  });
  return branch;
}

Outputs ImportIf(Source& node) {
  const ValueId condition = node.Input(0);
  const GraphMessage& then_message = node.RequiredGraph("then_branch");
  const GraphMessage& else_message = node.RequiredGraph("else_branch");
  if (const Tensor known = node.constant(condition)) {
    Require(known.dtype() == DType::kBool && known.count() == 1,
            "the condition must be one bool, got ", known.type());
    const GraphMessage& taken = known.ToInts().front() != 0 ? then_message : else_message;
    return Checked(node, node.scope().Inlined().ImportBody(taken, {}));
  }

  std::optional<Subgraph> then_branch = ImportBranch(node.scope(), then_message);
  std::optional<Subgraph> else_branch = ImportBranch(node.scope(), else_message);
  if (!then_branch || !else_branch) return Checked(node, {kRefused});
  std::vector<ValueId> inputs;
  std::ranges::set_union(then_branch->Captured(), else_branch->Captured(),
                         std::back_inserter(inputs));
  const If op = {then_branch->Finish(inputs), else_branch->Finish(inputs)};
  inputs.insert(inputs.begin(), condition);
  return Checked(node, node.AddNode(op, inputs));
}

Outputs ImportLoop(Source& node) {
  const GraphMessage& message = node.RequiredGraph("body");
  LoopInputs inputs = {node.OptionalInput(0), node.OptionalInput(1)};
  // The standard has a counted loop ignore its body's condition. ONNX Runtime does not, and that is
  // how ONNX Script writes a `break`.
  if (inputs.most_trips != kNoValue && inputs.condition == kNoValue)
    inputs.condition = BoolConstant(node, true);
  for (size_t i = Loop::kFirstCarried; i < node.input_count(); ++i)
    inputs.carried.push_back(node.Input(i));

  const auto build = [&](const Trip& trip) {
    std::vector<ValueId> arguments = {trip.number, trip.condition};
    // Some exporters take these two as vectors of one element.
    for (size_t i = 0; i < std::min(arguments.size(), message.inputs.size()); ++i) {
      const auto& shape = message.inputs[i].shape;
      if (shape && shape->size() == 1)
        arguments[i] = NodeBuilder(trip.body.graph(), node.name()).ReshapeTo({1}, arguments[i]);
    }
    arguments.insert(arguments.end(), trip.carried.begin(), trip.carried.end());
    return trip.scope.ImportBody(message, arguments);
  };
  return Checked(node, AddLoop(node.scope(), node.name(), inputs, build));
}

// Values of an optional type are refused where they arise, so an input here is a plain tensor.
Outputs ImportOptionalHasElement(Source& node) {
  return {BoolConstant(node, node.OptionalInput(0) != kNoValue)};
}

Outputs ImportOptionalGetElement(Source& node) { return {node.Input(0)}; }

const Importers kFamily = {
    {"If", ImportIf},
    {"Loop", ImportLoop},
    {"OptionalGetElement", ImportOptionalGetElement},
    {"OptionalHasElement", ImportOptionalHasElement},
};

}  // namespace
}  // namespace relite::onnx
