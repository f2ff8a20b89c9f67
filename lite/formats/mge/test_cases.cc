#include "lite/formats/mge/test_cases.h"

#include <map>
#include <set>

#include "lite/formats/mge/reader.h"
#include "lite/formats/mge/tables.h"
#include "lite/formats/mge/tensors.h"

namespace relite::mge {
namespace {

constexpr std::string_view kSuffix = ":expect";

struct Assertion {
  const StoredOperator* op;
  std::string_view output_name;
};

// By the variable that each defines.
std::map<VariableId, Assertion> FindAssertions(const Dump& dump) {
  std::map<VariableId, std::string_view> expectations;  // To the name of the real output.
  std::map<VariableId, Assertion> assertions;
  for (const StoredOperator& op : dump.operators) {
    if (op.output_count != 1) continue;
    if (op.kind.name == kInputOperator && op.tensors.size() == 1) {
      const std::string_view name = op.tensors.front().name;
      if (!name.ends_with(kSuffix)) continue;
      expectations[op.first_output] = name.substr(0, name.size() - kSuffix.size());
    } else if (op.kind.name == "AssertEqual" && op.inputs.size() >= 2 &&
               expectations.contains(op.inputs[0])) {
      assertions[op.first_output] = {&op, expectations.at(op.inputs[0])};
    }
  }
  return assertions;
}

// A case is a graph whose outputs are all stored values.
std::vector<Tensor> ReadValues(const Container& container, size_t count) {
  const Dump dump = ReadContainer(container);
  if (dump.outputs.size() != count) {
    FailDamaged("a test case has ", dump.outputs.size(), " values for ", count, " inputs");
  }
  std::map<VariableId, Tensor> stored;
  for (const StoredOperator& op : dump.operators) {
    for (uint32_t i = 0; i < std::min<size_t>(op.tensors.size(), op.output_count); ++i) {
      stored[op.first_output + i] = ValueOf(op.tensors[i]);
    }
  }
  std::vector<Tensor> values;
  for (const VariableId id : dump.outputs) {
    if (!stored.contains(id)) FailDamaged("a value of a test case is not stored");
    values.push_back(stored.at(id));
  }
  return values;
}

}  // namespace

void ServeActualOutputs(Dump& dump) {
  const std::map<VariableId, Assertion> assertions = FindAssertions(dump);
  for (VariableId& output : dump.outputs) {
    const auto found = assertions.find(output);
    if (found == assertions.end()) continue;
    output = found->second.op->inputs[1];
    dump.variables[output].name = found->second.output_name;
  }
}

std::vector<TestCase> ReadTestCases(Bytes bytes) {
  const Parts parts = FindParts(bytes);
  if (parts.test_cases.empty()) return {};
  const Dump model = ReadContainer(parts.model);
  std::set<std::string_view> input_names;  // A case's values follow their sorted order.
  for (const StoredOperator& op : model.operators) {
    if (op.kind.name == kInputOperator && op.tensors.size() == 1) {
      input_names.insert(op.tensors.front().name);
    }
  }
  std::map<std::string, TestValue, std::less<>> checks;  // By the name of the input.
  for (const auto& [variable, assertion] : FindAssertions(model)) {
    checks[StrCat(assertion.output_name, kSuffix)] = {
        .name = std::string(assertion.output_name),
        .max_error = assertion.op->Params<fb::AssertEqual>().max_error()};
  }

  std::vector<TestCase> cases;
  for (const Container& container : parts.test_cases) {
    TestCase& test = cases.emplace_back();
    auto name = input_names.begin();
    for (Tensor& value : ReadValues(container, input_names.size())) {
      if (const auto check = checks.find(*name); check != checks.end()) {
        test.expected.emplace_back(check->second).tensor = std::move(value);
      } else {
        test.inputs.push_back({std::string(*name), std::move(value)});
      }
      ++name;
    }
  }
  return cases;
}

}  // namespace relite::mge
