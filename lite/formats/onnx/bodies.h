// Builds the subgraphs of If and Loop nodes.
#pragma once

#include "lite/formats/onnx/scope.h"

namespace relite::onnx {

bool IsRefused(const Outputs& outputs);

// Calls `attempt` with less and less knowledge while it finds the subgraph invalid: one that does
// not suit the shapes known at load may be one that never runs with them.
void AttemptLoosely(Scope& scope, const std::function<void(Knowledge)>& attempt);

// One trip of a loop, as its builder sees it. The values are those of the body.
struct Trip {
  Scope& scope;
  Subgraph& body;
  ValueId number;
  ValueId condition;
  std::vector<ValueId> carried;
};

struct LoopInputs {
  ValueId most_trips = kNoValue;
  ValueId condition = kNoValue;
  std::vector<ValueId> carried;
};

// Adds a Loop, and returns its outputs, or one kRefused. `build` returns the next condition, the
// next carried values and the values to stack. It is called again until the carried types hold on
// every trip, since a file's own declarations of them are often wrong.
Outputs AddLoop(Scope& scope, const std::string& name, const LoopInputs& inputs,
                const std::function<Outputs(const Trip&)>& build);

}  // namespace relite::onnx
