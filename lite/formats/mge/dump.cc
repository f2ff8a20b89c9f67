#include "lite/formats/mge/dump.h"

namespace relite::mge {

bool ReadsOnlyDefinedVariables(const Dump& dump) {
  const auto all_below = [](const std::vector<VariableId>& ids, size_t limit) {
    return std::ranges::all_of(ids, [&](VariableId id) { return id < limit; });
  };
  return all_below(dump.outputs, dump.variables.size()) &&
         std::ranges::all_of(dump.operators, [&](const StoredOperator& op) {
           return all_below(op.inputs, op.first_output);
         });
}

std::vector<bool> ReadVariables(const Dump& dump) {
  std::vector<bool> read(dump.variables.size());
  for (const VariableId id : dump.outputs) read[id] = true;
  for (const StoredOperator& op : dump.operators) {
    for (const VariableId id : op.inputs) read[id] = true;
  }
  return read;
}

}  // namespace relite::mge
