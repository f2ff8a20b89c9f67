#include "lite/passes/own_extents.h"

#include <unordered_map>

#include "dnn/naive/evaluate.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"

namespace relite {
namespace {

// One entry of a shape: an axis of a value, or with kNoValue the number itself.
struct Extent {
  ValueId of;
  int64_t number;
};

// Follows extents through the operators that only move elements, by running them on labels.
class ExtentTracker {
 public:
  explicit ExtentTracker(const Graph& graph) : graph_(graph) {}

  void Visit(const Node& node) {
    const TensorType& result = graph_.type(node.outputs[0]);
    if (result.dtype != DType::kI64 || !result.is_known() || result.count() > kMaxRank) return;
    const Op& op = node.op;
    if (const auto* shape = op.As<Shape>()) {
      const Dims axes = shape->Extents(RowMajorOrder(graph_.type(node.input(0)).rank()));
      labels_[node.outputs[0]] = Label(node.input(0), result.shape, axes);
    } else if (op.As<Concat>() || op.As<Gather>() || op.As<Slice>() || op.As<Squeeze>() ||
               op.As<Unsqueeze>() || op.As<Reshape>()) {
      Move(node);
    }
  }

  // Nothing unless every entry is known.
  std::optional<std::vector<Extent>> ExtentsOf(ValueId id) const {
    const auto found = labels_.find(id);
    if (found == labels_.end()) return std::nullopt;
    std::vector<Extent> extents;
    for (const int64_t label : found->second.ToInts()) extents.push_back(extents_[label]);
    return extents;
  }

 private:
  Tensor Label(ValueId of, const Dims& shape, std::span<const int64_t> numbers) {
    const Tensor labels({DType::kI64, shape});
    for (size_t i = 0; i < numbers.size(); ++i) {
      labels.data<int64_t>()[i] = std::ssize(extents_);
      extents_.push_back({of, numbers[i]});
    }
    return labels;
  }

  Tensor LabelsOf(ValueId id) {
    if (const auto found = labels_.find(id); found != labels_.end()) return found->second;
    const Tensor constant = graph_.constant(id);
    if (!constant || constant.count() > kMaxRank) return {};
    return Label(kNoValue, constant.shape(), constant.ToInts());
  }

  void Move(const Node& node) {
    std::vector<Tensor> inputs;
    for (const ValueId id : node.inputs) {
      const bool is_data = inputs.empty() || node.op.As<Concat>();
      inputs.push_back(is_data ? LabelsOf(id) : graph_.constant(id));
      if (!inputs.back() && id != kNoValue) return;
    }
    try {
      const Tensor labels = naive::Compute(node.op, inputs);
      labels_[node.outputs[0]] = labels;
    } catch (const Error&) {
      return;  // An index is out of range, which a run that gets here reports.
    }
  }

  const Graph& graph_;
  std::vector<Extent> extents_;  // By label.
  std::unordered_map<ValueId, Tensor> labels_;
};

std::optional<Dims> ConstantShape(const Reshape& reshape, ValueId x,
                                  const std::vector<Extent>& extents) {
  Dims shape;
  for (const Extent& extent : extents) {
    const bool is_own = extent.of == x && extent.number == shape.size();
    const bool is_number = extent.of == kNoValue && (extent.number != 0 || reshape.zero_copies);
    if (!is_own && !is_number) return std::nullopt;
    shape.push_back(is_own ? 0 : extent.number);
  }
  return shape;
}

}  // namespace

void KeepOwnExtents(Graph& graph) {
  ExtentTracker tracker(graph);
  for (Node& node : graph.nodes) {
    tracker.Visit(node);
    const auto* reshape = node.op.As<Reshape>();
    const auto extents = reshape != nullptr ? tracker.ExtentsOf(node.input(1)) : std::nullopt;
    const std::optional<Dims> shape =
        extents ? ConstantShape(*reshape, node.input(0), *extents) : std::nullopt;
    if (!shape) continue;
    node.op = Reshape{.zero_copies = true, .inferred_axis = reshape->inferred_axis};
    node.inputs[1] = graph.AddConstant(Tensor::FromInts(*shape));
  }
}

}  // namespace relite
