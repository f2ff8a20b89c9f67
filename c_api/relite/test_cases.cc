#include "c_api/relite/boundary.h"
#include "c_api/relite/handles.h"

using namespace relite;

struct relite_test_cases {
  struct Value {
    Tensor tensor;
    DlpackView view;
    double max_error;
  };
  using Values = std::map<std::string, Value, std::less<>>;
  struct Case {
    Values inputs;
    Values expected;
  };
  std::vector<Case> cases;
};

namespace {

relite_test_cases::Values WithViews(const std::vector<TestValue>& values) {
  relite_test_cases::Values viewed;
  for (const TestValue& value : values) {
    viewed[value.name] = {value.tensor, DlpackView(TensorRef::Of(value.tensor)), value.max_error};
  }
  return viewed;
}

const relite_test_cases::Case& CaseAt(const relite_test_cases* cases, size_t index) {
  const size_t count = Need(cases, "cases").cases.size();
  Require(index < count, "there is no test case ", index, "; the count is ", count);
  return cases->cases[index];
}

}  // namespace

relite_status relite_test_cases_read(const void* bytes, size_t size, relite_test_cases** cases) {
  return Guard([&] {
    auto& out = Need(cases, "cases");
    auto made = std::make_unique<relite_test_cases>();
    for (const TestCase& read :
         ReadTestCases(NeedList(static_cast<const std::byte*>(bytes), size, "bytes"))) {
      made->cases.push_back({WithViews(read.inputs), WithViews(read.expected)});
    }
    out = made.release();
  });
}

void relite_test_cases_destroy(relite_test_cases* cases) { delete cases; }

size_t relite_test_cases_count(const relite_test_cases* cases) {
  return cases != nullptr ? cases->cases.size() : 0;
}

relite_status relite_test_cases_input(const relite_test_cases* cases, size_t index,
                                      const char* name, const DLTensor** tensor) {
  return Guard([&] {
    const auto& inputs = CaseAt(cases, index).inputs;
    const auto found = inputs.find(NeedText(name, "name"));
    Require(found != inputs.end(), "test case ", index, " has no input ", Quoted(name));
    Need(tensor, "tensor") = found->second.view.get();
  });
}

relite_status relite_test_cases_expected(const relite_test_cases* cases, size_t index,
                                         const char* name, const DLTensor** tensor,
                                         double* max_error) {
  return Guard([&] {
    const auto& expected = CaseAt(cases, index).expected;
    const auto found = expected.find(NeedText(name, "name"));
    const bool is_checked = found != expected.end();
    Need(tensor, "tensor") = is_checked ? found->second.view.get() : nullptr;
    if (is_checked) Report(max_error, found->second.max_error);
  });
}
