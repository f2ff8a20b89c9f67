// The v1 container, which leaves the position of values and the number of outputs implicit.
#include "lite/formats/mge/tables.h"

namespace relite::mge {
namespace {

// BatchNorm's outputs changed under one id, in MegEngine 1.0 and again in 1.7.
enum class BatchNormForm { kOriginal, kSecond, kCurrent };

// The form that the writer's version suggests comes first. Versions before 1.7 count in 8.x.
std::vector<BatchNormForm> PossibleForms(ContainerKind kind, uint32_t version) {
  using enum BatchNormForm;
  if (kind == ContainerKind::kV1) return {kCurrent};
  if (version < 800000 || version == 1099900) return {kCurrent, kSecond, kOriginal};
  if (version <= 800600) return {kOriginal, kSecond, kCurrent};
  return {kSecond, kOriginal, kCurrent};
}

uint32_t BatchNormOutputs(const StoredOperator& op, BatchNormForm form) {
  const bool training = op.Params<fb::BatchNorm>().mode() == fb::BatchNormMode::TRAINING;
  const bool has_running_pair =
      op.inputs.size() == 5 && (training || form == BatchNormForm::kOriginal);
  return 3 + (has_running_pair ? 2 : 0) + (form == BatchNormForm::kCurrent ? 1 : 0);
}

// 0 if no rule gives it.
uint32_t OutputCount(const StoredOperator& op, BatchNormForm form) {
  const auto inputs = static_cast<uint32_t>(op.inputs.size());
  const uint32_t inputs_less_one = std::max(inputs, 1u) - 1;
  switch (op.kind.outputs) {
    case OutputRule::kUnknown:
      return 0;
    case OutputRule::kOne:
      return 1;
    case OutputRule::kTwo:
      return 2;
    case OutputRule::kThree:
      return 3;
    case OutputRule::kFour:
      return 4;
    case OutputRule::kPerTensor:
      return op.tensors.size();
    case OutputRule::kInputsLessOne:
      return inputs_less_one;
    case OutputRule::kTopK:
      return op.Params<fb::TopK>().mode() == fb::TopKMode::KTH_ONLY ? 1 : 2;
    case OutputRule::kSvd:
      return op.Params<fb::Svd>().compute_uv() ? 3 : 1;
    case OutputRule::kPredicate:
      return op.Params<fb::CondExecPred>().mode() == fb::PredicateMode::CASE ? inputs_less_one
                                                                             : inputs;
    case OutputRule::kMerge:
      return op.Params<fb::CondExecMerge>().output_count();
    case OutputRule::kBatchNorm:
      return BatchNormOutputs(op, form);
  }
  return 0;
}

using OutputNames = std::vector<std::vector<std::string_view>>;  // By operator; most have none.

// Numbers the variables. False if the result contradicts the file.
bool Wire(Dump& dump, const OutputNames& names, BatchNormForm form, Tables& tables) {
  dump.variables.clear();
  for (size_t i = 0; i < dump.operators.size(); ++i) {
    StoredOperator& op = dump.operators[i];
    op.first_output = dump.variables.size();
    op.output_count =
        op.kind.outputs == OutputRule::kUnknown ? names[i].size() : OutputCount(op, form);
    if (!names[i].empty() && names[i].size() != op.output_count) return false;
    tables.Charge(op.output_count * sizeof(VariableId));
    dump.variables.resize(dump.variables.size() + op.output_count);
    for (size_t j = 0; j < names[i].size(); ++j) {
      dump.variables[op.first_output + j].name = names[i][j];
    }
  }
  return ReadsOnlyDefinedVariables(dump);
}

// Writers store only what the outputs depend on, so an unused result betrays a wrong count.
bool UsesEveryResult(const Dump& dump) {
  const std::vector<bool> read = ReadVariables(dump);
  return std::ranges::all_of(dump.operators, [&](const StoredOperator& op) {
    const auto end = read.begin() + op.first_output + op.output_count;
    const auto begin = end - (op.kind.outputs == OutputRule::kBatchNorm ? 1 : op.output_count);
    return std::find(begin, end, true) != end;
  });
}

// Values lie one after the other, in the order of their records.
Bytes TakeValue(const fb::TensorV1& record, Bytes& rest) {
  if (record.stored_size() > rest.size() || record.skipped_size() > record.stored_size()) {
    FailDamaged("a tensor lies outside the tensor data");
  }
  const Bytes value = rest.first(record.stored_size()).subspan(record.skipped_size());
  rest = rest.subspan(record.stored_size());
  return value;
}

}  // namespace

Dump ReadV1(const Container& container) {
  Dump dump = {.container_version = 1};
  Tables tables(container, dump);
  const auto& graph = tables.Root<fb::GraphV1>("mgb1");
  dump.writer_version = graph.writer_version();

  OutputNames names;
  Bytes values = container.tensor_data;
  bool has_batch_norm = false;
  for (const fb::OperatorV1* table : OrEmpty(graph.operators())) {
    StoredOperator& op = dump.operators.emplace_back(tables.Operator(*table));
    for (const fb::TensorV1* record : OrEmpty(table->tensors())) {
      op.tensors.emplace_back(tables.Tensor(*record)).data = TakeValue(*record, values);
    }
    names.push_back(tables.Texts(table->output_names()));
    if (op.kind.outputs == OutputRule::kUnknown && names.back().empty()) dump.wired = false;
    if (op.kind.outputs == OutputRule::kBatchNorm) has_batch_norm = true;
  }
  if (!values.empty()) FailDamaged(values.size(), " bytes of tensor data belong to no tensor");
  if (!dump.wired) return dump;

  for (const fb::OutputV1* output : OrEmpty(graph.outputs())) {
    dump.outputs.push_back(output->variable());
  }
  for (const BatchNormForm form : PossibleForms(container.kind, dump.writer_version)) {
    if (Wire(dump, names, form, tables) && (!has_batch_norm || UsesEveryResult(dump))) return dump;
  }
  FailDamaged("its operators' inputs and outputs do not connect");
}

}  // namespace relite::mge
