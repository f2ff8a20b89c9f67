#include "lite/runtime/control_flow.h"

#include <cstring>

#include "dnn/ops/reshape.h"
#include "lite/graph/control.h"

namespace relite {
namespace {

// Whether the body hands a true condition on, so that only the trip count ends the loop.
bool NeverStops(const Graph& body) {
  ValueId condition = body.outputs[0].value;
  if (const Tensor known = body.constant(condition))
    return known.count() == 1 && known.ToInts()[0] != 0;
  for (auto node = body.nodes.rbegin(); node != body.nodes.rend(); ++node) {
    if (node->op.As<Identity>() && node->outputs[0] == condition) condition = node->inputs[0];
  }
  return condition == body.inputs[1].value;
}

[[noreturn]] void FailOverLimit(int64_t limit) {
  Fail(ErrorCode::kUnsupported, "the run needs more than the loop limit of ", limit, " trips");
}

}  // namespace

Pipeline& ControlFlow::Enter(int which, const std::shared_ptr<const Graph>& graph) {
  if (!subgraphs_[which]) {
    Program program(graph, ValuesOf(graph->outputs));
    program.original_ids.assign(graph->values.size(), kNoValue);
    subgraphs_[which] = std::make_unique<Pipeline>(around_, std::move(program),
                                                   std::vector<std::string>(graph->outputs.size()));
    subgraphs_[which]->last().KeepOutputsOnDevice(!around_.options.reference);
  }
  return *subgraphs_[which];
}

template <typename T>
T ControlFlow::ReadScalar(const TensorRef& tensor, const char* what) const {
  Require(tensor.type.count() == 1, what, " must have one element, got ", tensor.type);
  T value = {};
  if (tensor.device == nullptr) {
    std::memcpy(&value, tensor.data, sizeof(value));
  } else {
    CopyTensor(tensor, {tensor.type, tensor.strides, &value}, around_.handle.stream);
  }
  return value;
}

void ControlFlow::RunIf(const TensorList& inputs) {
  const auto& op = node_.op.Get<If>();
  const bool taken = ReadScalar<uint8_t>(*inputs[0], "the condition") != 0;
  Pipeline& branch = Enter(taken, taken ? op.then_branch : op.else_branch);
  arguments_.assign(inputs.begin() + 1, inputs.end());
  branch.Run(arguments_, false);
  for (size_t i = 0; i < node_.outputs.size(); ++i)
    results_.push_back(branch.last().outputs().Result(i));
}

void ControlFlow::Push(Stack& stack, const TensorRef& item, int64_t trip) const {
  if (trip == 0) stack.item = item.type;
  Require(item.type == stack.item, "a stacked output is ", item.type, " on trip ", trip,
          ", but was ", stack.item);
  const size_t used = stack.bytes.size();
  stack.bytes.resize(used + item.type.bytes());
  // A stage's outputs are row-major.
  if (item.device == nullptr) {
    std::copy_n(static_cast<const std::byte*>(item.data), item.type.bytes(),
                stack.bytes.data() + used);
  } else {
    CopyTensor(item, {item.type, item.strides, stack.bytes.data() + used}, around_.handle.stream);
  }
}

void ControlFlow::RunLoop(const TensorList& inputs) {
  const auto& op = node_.op.Get<Loop>();
  const Graph& graph = *op.body;
  const int64_t most_trips =
      inputs[0] ? ReadScalar<int64_t>(*inputs[0], "the trip count") : INT64_MAX;
  uint8_t condition = !inputs[1] || ReadScalar<uint8_t>(*inputs[1], "the condition") != 0;
  if (most_trips > around_.loop_limit - around_.trips && condition &&
      (!inputs[1] || NeverStops(graph)))
    FailOverLimit(around_.loop_limit);

  stacks_.resize(node_.outputs.size() - op.carried);
  for (size_t i = 0; i < stacks_.size(); ++i) {
    // Without a trip, this is all that is known of the items.
    stacks_[i].item = graph.type(graph.outputs[1 + op.carried + i].value);
    std::ranges::replace(stacks_[i].item.shape, kUnknown, 0);
    stacks_[i].bytes.clear();
  }

  int64_t trip = 0;
  arguments_ = inputs;
  arguments_[0] = TensorRef{{DType::kI64, {}}, {}, &trip};
  arguments_[1] = TensorRef{{DType::kBool, {}}, {}, &condition};
  for (; trip < most_trips && (condition || !inputs[1]); ++trip) {
    around_.cancellation.Check();
    if (around_.trips++ == around_.loop_limit) FailOverLimit(around_.loop_limit);
    Pipeline& body = Enter(0, op.body);
    body.Run(arguments_, false);
    const Outputs& outputs = body.last().outputs();
    condition = ReadScalar<uint8_t>(outputs.Result(0), "the body's condition") != 0;
    for (int i = 0; i < op.carried; ++i)
      arguments_[Loop::kFirstCarried + i] = outputs.Result(1 + i);
    for (size_t i = 0; i < stacks_.size(); ++i)
      Push(stacks_[i], outputs.Result(1 + op.carried + i), trip);
  }

  for (int i = 0; i < op.carried; ++i) results_.push_back(*arguments_[Loop::kFirstCarried + i]);
  for (Stack& stack : stacks_) {
    Dims shape = {trip};
    for (const int64_t extent : stack.item.shape) shape.push_back(extent);
    results_.push_back({{stack.item.dtype, shape}, RowMajorStrides(shape), stack.bytes.data()});
  }
}

const std::vector<TensorRef>& ControlFlow::Run(const TensorList& inputs) {
  results_.clear();
  InContext([&] { return node_.Label(); },
            [&] { node_.op.As<If>() ? RunIf(inputs) : RunLoop(inputs); });
  return results_;
}

void ControlFlow::Trim() {
  subgraphs_ = {};
  stacks_.clear();
}

void ControlFlow::AppendCpuNodes(std::vector<CpuNode>& nodes) const {
  for (const std::unique_ptr<Pipeline>& subgraph : subgraphs_) {
    if (subgraph) subgraph->AppendCpuNodes(nodes);
  }
}

}  // namespace relite
