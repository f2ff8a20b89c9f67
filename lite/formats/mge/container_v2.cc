// The v2 container, one FlatBuffer that holds the values too.
#include <map>

#include "lite/formats/mge/tables.h"

namespace relite::mge {
namespace {

constexpr uint32_t kNewestModelVersion = 2;

void ReadOperators(const fb::GraphV2& graph, Tables& tables, Dump& dump) {
  VariableId next = 0;
  for (const fb::OperatorV2* table : OrEmpty(graph.operators())) {
    StoredOperator& op = dump.operators.emplace_back(tables.Operator(*table));
    for (const fb::TensorV2* record : OrEmpty(table->tensors())) {
      const auto& data = OrEmpty(record->data());
      tables.Charge(data.size());
      op.tensors.emplace_back(tables.Tensor(*record)).data =
          std::as_bytes(std::span(data.data(), data.size()));
    }
    op.first_output = next;
    for (const VariableId id : OrEmpty(table->outputs())) {
      if (id != next++) FailDamaged("its variables are numbered out of order");
    }
    op.output_count = next - op.first_output;
  }
  dump.variables.resize(next);
}

void ReadVariableNames(const fb::GraphV2& graph, Tables& tables, Dump& dump) {
  const auto& records = OrEmpty(graph.variables());
  for (size_t id = 0; id < std::min<size_t>(records.size(), dump.variables.size()); ++id) {
    dump.variables[id] = {tables.Text(records[id]->name()), tables.Shape(records[id]->shape())};
  }
}

std::vector<VariableId> ReadOutputs(const fb::GraphV2& graph) {
  std::vector<VariableId> outputs;
  std::map<uint32_t, VariableId> by_original_id;
  for (const fb::OutputV2* output : OrEmpty(graph.outputs())) {
    outputs.push_back(output->variable());
    by_original_id[output->original_id()] = output->variable();
  }
  // Aliases replace the list.
  if (!OrEmpty(graph.aliases()).empty()) outputs.clear();
  for (const fb::AliasV2* alias : OrEmpty(graph.aliases())) {
    const auto found = by_original_id.find(alias->original_id());
    if (found == by_original_id.end()) FailDamaged("an alias names no output");
    outputs.push_back(found->second);
  }
  return outputs;
}

}  // namespace

Dump ReadV2(const Container& container) {
  Dump dump = {.container_version = 2};
  Tables tables(container, dump);
  const auto& graph = tables.Root<fb::GraphV2>("mgv2");
  if (graph.model_version() > kNewestModelVersion) {
    Fail(ErrorCode::kUnsupported, "the MegEngine model has version ", graph.model_version(),
         ", but the newest known is ", kNewestModelVersion);
  }
  dump.writer_version = graph.writer_version();
  ReadOperators(graph, tables, dump);
  ReadVariableNames(graph, tables, dump);
  dump.outputs = ReadOutputs(graph);
  if (!ReadsOnlyDefinedVariables(dump)) FailDamaged("a variable is read before it is defined");
  return dump;
}

}  // namespace relite::mge
