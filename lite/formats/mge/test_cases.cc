#include "lite/formats/mge/test_cases.h"

#include <map>

#include "lite/formats/mge/tensors.h"

namespace relite::mge {

void ServeActualOutputs(Dump& dump) {
  constexpr std::string_view kSuffix = ":expect";
  std::map<VariableId, std::string_view> expectations;  // To the name of the real output.
  std::map<VariableId, const StoredOperator*> assertions;
  for (const StoredOperator& op : dump.operators) {
    if (op.output_count != 1) continue;
    if (op.kind.name == kInputOperator && op.tensors.size() == 1) {
      const std::string_view name = op.tensors.front().name;
      if (!name.ends_with(kSuffix)) continue;
      expectations[op.first_output] = name.substr(0, name.size() - kSuffix.size());
    } else if (op.kind.name == "AssertEqual" && op.inputs.size() >= 2 &&
               expectations.contains(op.inputs[0])) {
      assertions[op.first_output] = &op;
    }
  }
  for (VariableId& output : dump.outputs) {
    const auto found = assertions.find(output);
    if (found == assertions.end()) continue;
    const std::vector<VariableId>& inputs = found->second->inputs;
    output = inputs[1];
    dump.variables[output].name = expectations.at(inputs[0]);
  }
}

}  // namespace relite::mge
