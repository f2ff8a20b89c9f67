// Puts the steps of an operator's recipe into the graph, where the passes fold and fuse them and
// every device can run them.
#pragma once

#include "dnn/ops/recipe.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {

template <typename Params>
Outputs AddSteps(Source& op, const Params& params, std::vector<ValueId> values) {
  std::vector<Operand> inputs;
  for (const ValueId value : values) {
    op.Rank(value);
    inputs.push_back(Operand::Of(op.type(value)));
  }
  Require(Params::kInputs.least <= std::ssize(values) && std::ssize(values) <= Params::kInputs.most,
          "it cannot have ", values.size(), " inputs");
  const Recipe recipe = params.Expand(inputs);
  for (size_t id = values.size(); id < recipe.values.size(); ++id) {
    const Tensor& constant = recipe.values[id].value;
    values.push_back(constant ? op.Constant(constant) : kNoValue);
  }
  const auto values_of = [&](const std::vector<Recipe::Id>& ids) {
    Outputs found;
    for (const Recipe::Id id : ids) found.push_back(id == Recipe::kAbsent ? kNoValue : values[id]);
    return found;
  };
  for (const Recipe::Step& step : recipe.steps) {
    const Outputs outputs = op.AddNode(step.op, values_of(step.inputs));
    for (size_t i = 0; i < outputs.size(); ++i) values[step.outputs[i]] = outputs[i];
  }
  return values_of(recipe.results);
}

}  // namespace relite::mge
