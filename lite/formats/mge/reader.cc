#include "lite/formats/mge/reader.h"

#include <charconv>
#include <set>

#include "lite/formats/census.h"
#include "lite/formats/mge/compression.h"
#include "lite/formats/mge/conditions.h"
#include "lite/formats/mge/layouts.h"
#include "lite/formats/mge/tables.h"
#include "lite/formats/mge/tensors.h"
#include "lite/formats/mge/test_cases.h"
#include "lite/graph/limits.h"

namespace relite::mge {
namespace {

std::string NameOf(const StoredOperator& op) {
  if (!op.kind.name.empty()) return std::string(op.kind.name);
  char digits[16];
  const char* end = std::to_chars(std::begin(digits), std::end(digits), op.id, 16).ptr;
  return StrCat("id 0x", std::string_view(digits, end));
}

std::string Producer(uint32_t version) {
  const uint32_t major = version / 100000;
  const uint32_t minor = version / 100 % 1000;
  // Development builds have minor version 9999, which spills into the major one.
  if (major > 8) return "MegEngine";
  return StrCat(major == 8 ? "MegBrain " : "MegEngine ", major, ".", minor, ".", version % 100);
}

// Drops the operators that no output depends on, and marks the variables that the rest read.
std::vector<bool> KeepNeededOperators(Dump& dump) {
  std::vector<bool> read(dump.variables.size());
  for (const VariableId id : dump.outputs) read[id] = true;
  std::vector<StoredOperator> needed;
  for (size_t i = dump.operators.size(); i-- > 0;) {
    StoredOperator& op = dump.operators[i];
    const auto begin = read.begin() + op.first_output;
    if (std::find(begin, begin + op.output_count, true) == begin + op.output_count) continue;
    for (const VariableId id : op.inputs) read[id] = true;
    if (op.kind.name == "AddUpdate" && !op.inputs.empty())
      dump.variables[op.inputs[0]].is_updated = true;
    if (op.kind.name == "BatchNorm" && op.inputs.size() == 5 && op.output_count >= 5) {
      for (const size_t j : {0, 1})
        dump.variables[op.inputs[3 + j]].is_updated |= read[op.first_output + j];
    }
    needed.push_back(std::move(op));
  }
  std::ranges::reverse(needed);
  dump.operators = std::move(needed);
  return read;
}

class GraphImporter {
 public:
  GraphImporter(const Dump& dump, std::vector<bool> read, Graph& graph, Census& census)
      : dump_(dump),
        read_(std::move(read)),
        graph_(graph),
        census_(census),
        values_(dump.variables.size(), kNoValue),
        forms_(dump.variables.size()) {}

  void AddOperator(const StoredOperator& op) {
    const std::string type = NameOf(op);
    census_.Count(type);
    if (op.kind.name == kInputOperator)
      return census_.Attempt(type, op.name, [&] { AddInput(op); });
    const Importers::Importer importer = Importers::Find(type);
    if (importer == nullptr) return census_.Refuse({type, std::string(op.kind.refusal)});
    if (!dump_.wired) return;

    std::vector<ValueId> inputs;
    for (const VariableId id : op.inputs) {
      if (values_[id] == kNoValue) return;  // Its producer has been refused.
      inputs.push_back(values_[id]);
    }
    const std::string_view name =
        op.name.empty() ? dump_.variables[op.first_output + op.output_count - 1].name : op.name;
    census_.Attempt(type, name, [&] {
      Source source(graph_, name, dump_, op, std::move(inputs), forms_, branches_);
      const Outputs outputs = ImportInAnyLayout(importer, source);
      source.RequireInputsRead();
      Define(op, outputs);
    });
  }

  void AddOutput(VariableId id) {
    const Variable& variable = dump_.variables[id];
    const std::string name = variable.name.empty() ? StrCat("output_", graph_.outputs.size())
                                                   : std::string(variable.name);
    ValueId value = values_[id];
    if (value == kNoValue) {
      value = AddPlaceholder(graph_, TensorType::Unranked(DType::kF32));
    } else {
      value = branches_.OrEmptyTensor(value);
    }
    const TensorType& type = graph_.type(value);
    const TensorType dumped = {type.dtype, variable.shape};
    graph_.AddOutput(name, value,
                     !variable.shape.empty() && MayEqual(dumped, type) ? dumped : type);
  }

 private:
  void AddInput(const StoredOperator& op) {
    Require(op.tensors.size() == 1, "expected one tensor, got ", op.tensors.size());
    const StoredTensor& tensor = op.tensors.front();
    Require(input_names_.insert(tensor.name).second, "two inputs are named ", Quoted(tensor.name));
    const TensorType declared = TypeOf(tensor);
    declared.bytes();  // Refuses a shape that overflows.
    TensorType accepted = declared;
    std::ranges::fill(accepted.shape, kUnknown);
    const ValueId value = graph_.AddInput(std::string(tensor.name), accepted, declared);
    if (!dump_.wired) return;
    values_[op.first_output] = value;
    forms_[op.first_output].coding = Coding::Of(tensor.type, tensor.quantization);
  }

  void Define(const StoredOperator& op, const Outputs& outputs) {
    Require(outputs.size() == op.output_count, "expected ", outputs.size(), " outputs, got ",
            op.output_count);
    for (uint32_t i = 0; i < op.output_count; ++i) {
      const VariableId id = op.first_output + i;
      if (outputs[i] != kNoValue) {
        if (op.output_type && DTypeOf(*op.output_type) != graph_.type(outputs[i]).dtype) {
          Unsupported("an output of type ", DTypeOf(*op.output_type));
        }
        values_[id] = Named(graph_, outputs[i], dump_.variables[id].name);
      } else if (read_[id]) {
        Unsupported("a use of output ", i);
      }
    }
  }

  const Dump& dump_;
  const std::vector<bool> read_;  // By variable.
  Graph& graph_;
  Census& census_;
  std::vector<ValueId> values_;  // By variable; kNoValue after anything unsupported.
  std::vector<Form> forms_;      // By variable.
  std::set<std::string_view> input_names_;
  Branches branches_{graph_};
};

}  // namespace

ModelFile Read(Bytes bytes, const ReadOptions& options) {
  Dump dump = ReadContainer(FindParts(bytes).model);
  RequireRoomForNodes(std::ssize(dump.operators));
  std::vector<bool> read;
  if (dump.wired) {
    Require(!dump.outputs.empty(), "it has no outputs");
    ServeActualOutputs(dump);
    read = KeepNeededOperators(dump);
  }
  std::vector<std::vector<float>> decompressed;
  if (options.compressed_weights) decompressed = Decompress(dump);

  ModelFile file = {StrCat("MegEngine v", dump.container_version), Producer(dump.writer_version)};
  Census census;
  GraphImporter importer(dump, std::move(read), file.graph, census);
  for (const StoredOperator& op : dump.operators) importer.AddOperator(op);
  for (const VariableId id : dump.outputs) importer.AddOutput(id);
  census.WriteTo(file);
  return file;
}

std::vector<OperatorSupport> StoredOperators() {
  std::vector<OperatorSupport> operators;
  for (const OperatorKind& kind : AllKinds()) {
    const bool is_read = kind.name == kInputOperator || Importers::Find(kind.name) != nullptr;
    const std::string_view refusal = kind.refusal.empty() ? "not implemented" : kind.refusal;
    operators.push_back({kind.name, is_read ? std::string_view() : refusal});
  }
  return operators;
}

}  // namespace relite::mge
