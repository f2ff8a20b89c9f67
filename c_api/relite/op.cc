// A single operator runs as a model of one node, whose plan adds any copies that the algorithm
// needs.
#include "c_api/relite/boundary.h"
#include "c_api/relite/handles.h"
#include "dnn/core/float_mode.h"

using namespace relite;

namespace {

using OpInputs = std::vector<std::optional<TensorRef>>;

struct Candidate {
  std::string name;
  AlgorithmAttributes attributes;
  int64_t workspace;
  std::string obstacle;
};

// What follows from the operator and its inputs.
struct Analysis {
  std::vector<DlpackView> output_types;
  std::vector<Candidate> candidates;
};

Analysis Analyze(const Op& op, const OpInputs& inputs, const Handle& handle, Policy policy) {
  const FloatMode mode(FloatMode::kStandard);
  std::vector<Operand> operands;
  for (const std::optional<TensorRef>& input : inputs) {
    const bool needs_value = op.IsValueInput(static_cast<int>(operands.size()));
    operands.push_back(input ? Operand{input->type, input->strides} : Operand::Absent());
    if (!input || !needs_value) continue;
    Require(input->data != nullptr || input->type.count() == 0, "input ", operands.size() - 1,
            " decides a shape, and needs its data");
    operands.back() = Operand::Of(CopyToHost(*input));
  }
  Analysis analysis;
  std::vector<Operand> outputs;
  for (const TensorType& type : op.Infer(operands)) {
    analysis.output_types.emplace_back(type);
    outputs.push_back(Operand::Of(type));
  }

  const Problem problem = {op, operands, outputs, handle};

  policy.forced.clear();
  for (const Algorithm& algorithm : AlgorithmsOf(op.name(), handle)) {
    const int64_t workspace =
        algorithm.decline(problem) == nullptr ? algorithm.workspace(problem) : 0;
    analysis.candidates.push_back({std::string(algorithm.name), algorithm.attributes, workspace,
                                   Obstacle(algorithm, problem, policy)});
  }
  return analysis;
}

std::unique_ptr<Context> MakeContext(const Op& op, const OpInputs& inputs,
                                     const ContextOptions& options) {
  Graph graph;
  std::vector<ValueId> ids;
  for (const std::optional<TensorRef>& input : inputs) {
    // An unknown rank keeps the graph from computing anything before the run.
    const TensorType type = TensorType::Unranked(input ? input->type.dtype : DType::kF32);
    ids.push_back(input ? graph.AddInput(StrCat(ids.size()), type, type) : kNoValue);
  }
  for (const ValueId id : graph.AddNode(op, ids)) graph.AddOutput(StrCat(graph.outputs.size()), id);
  return std::make_unique<Context>(std::make_shared<const Model>(std::move(graph)), options);
}

bool HaveSameDTypes(const OpInputs& a, const OpInputs& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return x && y ? x->type.dtype == y->type.dtype : !x && !y;
  });
}

}  // namespace

struct relite_op {
  Op op;
  ContextOptions options;
  Handle handle = MakeHandle(options);  // For asking the algorithms.
  OpInputs inputs;
  std::optional<Analysis> analysis;
  std::unique_ptr<Context> context;  // Made by the first run with these element types.
};

namespace {

const Analysis& AnalysisOf(const relite_op* op) {
  Require(Need(op, "op").analysis.has_value(), "the operator's inputs have not been set");
  return *op->analysis;
}

}  // namespace

const char* relite_op_name(size_t index) {
  const char* name = nullptr;
  Guard([&] {
    const std::vector<std::string_view> names = OpNames();
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals.
    if (index < names.size()) name = names[index].data();
  });
  return name;
}

relite_status relite_op_create(const char* name, const relite_attributes* attributes,
                               const relite_options* options, relite_op** op) {
  return Guard([&] {
    auto& out = Need(op, "op");
    out = new relite_op{
        MakeOp(NeedText(name, "name"), attributes != nullptr ? attributes->values : Attributes()),
        UsableOptions(options).context};
  });
}

void relite_op_destroy(relite_op* op) { delete op; }

relite_status relite_op_set_inputs(relite_op* op, const DLTensor* const* inputs, size_t count) {
  return Guard([&] {
    relite_op& self = Need(op, "op");
    OpInputs given;
    for (const DLTensor* input : NeedList(inputs, count, "inputs")) {
      given.push_back(input != nullptr ? std::optional(FromDlpack(*input)) : std::nullopt);
    }
    self.analysis =
        InContext([&] { return self.op.name(); },
                  [&] { return Analyze(self.op, given, self.handle, self.options.plan.policy); });
    if (!HaveSameDTypes(given, self.inputs)) self.context = nullptr;
    self.inputs = std::move(given);
  });
}

size_t relite_op_output_count(const relite_op* op) {
  return op != nullptr && op->analysis ? op->analysis->output_types.size() : 0;
}

relite_status relite_op_output_type(const relite_op* op, size_t index, const DLTensor** type) {
  return Guard([&] {
    const std::vector<DlpackView>& types = AnalysisOf(op).output_types;
    Require(index < types.size(), "there is no output ", index, "; the count is ", types.size());
    Need(type, "type") = types[index].get();
  });
}

size_t relite_op_algorithm_count(const relite_op* op) {
  return op != nullptr && op->analysis ? op->analysis->candidates.size() : 0;
}

relite_status relite_op_algorithm(const relite_op* op, size_t index, const char** name,
                                  relite_algorithm_attributes* attributes, size_t* workspace_bytes,
                                  const char** declined) {
  return Guard([&] {
    const std::vector<Candidate>& candidates = AnalysisOf(op).candidates;
    Require(index < candidates.size(), "there is no algorithm ", index, "; the count is ",
            candidates.size());
    const Candidate& candidate = candidates[index];
    Report(name, candidate.name.c_str());
    Report(attributes, candidate.attributes);
    Report(workspace_bytes, candidate.workspace);
    Report(declined, candidate.obstacle.empty() ? nullptr : candidate.obstacle.c_str());
  });
}

relite_status relite_op_force_algorithm(relite_op* op, const char* name) {
  return Guard([&] {
    relite_op& self = Need(op, "op");
    std::vector<std::string_view> names;
    for (const Algorithm& algorithm : AlgorithmsOf(self.op.name(), self.handle))
      names.push_back(algorithm.name);
    if (name != nullptr && std::ranges::find(names, name) == names.end()) {
      Fail(ErrorCode::kInvalidArgument, self.op.name(), " has no algorithm named ", Quoted(name),
           "; it has ", names.empty() ? "none" : Join(names));
    }
    self.options.plan.policy.forced = name != nullptr ? name : "";
    self.context = nullptr;
  });
}

relite_status relite_op_run(relite_op* op, const DLTensor* const* outputs, size_t count) {
  return Guard([&] {
    const size_t expected = AnalysisOf(op).output_types.size();
    Require(count == expected, op->op.name(), " has ", expected, " outputs, but ", count,
            " were given");
    if (!op->context) op->context = MakeContext(op->op, op->inputs, op->options);
    size_t port = 0;
    for (const std::optional<TensorRef>& input : op->inputs) {
      if (input) op->context->SetInput(port++, &*input);
    }
    port = 0;
    for (const DLTensor* output : NeedList(outputs, count, "outputs")) {
      const TensorRef ref = FromDlpack(Need(output, "outputs[i]"));
      op->context->BindOutput(port++, &ref);
    }
    op->context->Run();
  });
}
