#include "lite/plan/schedule.h"

#include <map>

#include "dnn/ops/slice.h"
#include "lite/graph/epilogue.h"
#include "lite/plan/placer.h"

namespace relite {
namespace {

// The order of the input that an output of this rank is best laid out like: the largest that is
// not a constant.
Dims LeadingOrder(const std::vector<Placed>& inputs, int rank) {
  const Operand* leader = nullptr;
  const auto weight = [](const Operand& x) { return std::pair(!x.value, x.count()); };
  for (const Placed& input : inputs) {
    const Operand& x = input.operand;
    if (x.present && x.rank() == rank && (leader == nullptr || weight(x) > weight(*leader)))
      leader = &x;
  }
  return leader != nullptr ? OrderOf(leader->shape, leader->strides) : RowMajorOrder(rank);
}

Dims OrderFor(Layout layout, const std::vector<Placed>& inputs, int rank) {
  if (layout == Layout::kChannelsLast) return ChannelsLastOrder(rank);
  if (layout == Layout::kRowMajor || layout == Layout::kUnitInner) return RowMajorOrder(rank);
  return LeadingOrder(inputs, rank);
}

class Scheduler {
 public:
  Scheduler(const Program& program, const Shapes& shapes, const std::vector<Dims>& output_strides,
            const Handle& handle, const PlanOptions& options)
      : program_(program),
        shapes_(shapes),
        handle_(handle),
        reference_(options.reference),
        policy_(options.policy),
        joins_in_place_(!reference_ && policy_.forced.empty()),
        placer_(program, shapes, output_strides, joins_in_place_, schedule_.regions),
        places_(shapes.values.size()) {
    if (reference_) policy_ = {.required = kNaive, .forced = policy_.forced};
    helper_policy_ = policy_;
    helper_policy_.forced.clear();
  }

  Schedule Run() && {
    const Graph& graph = *program_.graph;
    for (size_t port = 0; port < graph.inputs.size(); ++port) {
      const ValueId id = graph.inputs[port].value;
      if (shapes_.values[id].value) continue;
      places_[id] = {shapes_.values[id],
                     placer_.AddRegion({.kind = Region::Kind::kInput, .port = port})};
    }
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      if (!shapes_.runs[i]) continue;
      node_ = &graph.nodes[i];
      InContext([&] { return node_->Label(); }, [&] { AddNode(*node_); });
    }
    node_ = nullptr;
    for (size_t port = 0; port < program_.outputs.size(); ++port) {
      AddCopy(Place(program_.outputs[port]), placer_.Output(port));
    }
    return std::move(schedule_);
  }

 private:
  Placed Place(ValueId id) {
    if (id == kNoValue) return {};
    Placed& place = places_[id];
    if (place.region == kNoRegion) {
      const Operand& known = shapes_.values[id];
      place = {known,
               placer_.AddRegion({.kind = Region::Kind::kConstant, .constant = known.value})};
    }
    return place;
  }

  void AddNode(const Node& node) {
    std::vector<Placed> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId id : node.inputs) inputs.push_back(Place(id));
    const std::vector<Operand> types = shapes_.OperandsOf(node.outputs);

    std::vector<Placed> outputs;
    if (std::ranges::none_of(types, &Operand::count)) {
      for (const Operand& type : types)
        outputs.push_back(placer_.Fresh(type, RowMajorOrder(type.rank())));
      AddMarker(outputs);
    } else if (node.op.is_view()) {
      for (size_t i = 0; i < types.size(); ++i)
        outputs.push_back(AddView(node, inputs, static_cast<int>(i)));
      AddMarker(outputs);
    } else if (joins_in_place_ && node.op.As<Concat>()) {
      outputs = {AddConcat(node, inputs)};
      AddMarker(outputs);
    } else if (HasBroadcastResidual(node.op, inputs)) {
      outputs = AddProductThenSum(node, inputs);
    } else {
      outputs = AddKernel(node.op, policy_, inputs, types, node.outputs);
    }
    schedule_.tasks.back().completes_node = true;
    for (size_t i = 0; i < outputs.size(); ++i) places_[node.outputs[i]] = outputs[i];
  }

  // Lets an observer see a node that needs no kernel.
  void AddMarker(const std::vector<Placed>& outputs) {
    schedule_.tasks.push_back({node_, node_->op, nullptr, {}, outputs});
  }

  std::vector<Placed> AddKernel(const Op& op, const Policy& policy, std::vector<Placed> inputs,
                                const std::vector<Operand>& types,
                                const std::vector<ValueId>& ids) {
    const std::vector<Operand> given = OperandsOf(inputs);
    const Problem problem = {op, given, types, handle_};
    const Algorithm& algorithm = Select(problem, policy);
    for (int i = 0; i < problem.inputs.size(); ++i) {
      if (given[i].present) inputs[i] = WithLayout(inputs[i], algorithm.input_layout(problem, i));
    }
    std::vector<Placed> outputs;
    for (size_t i = 0; i < types.size(); ++i) {
      const Layout layout = reference_ ? Layout::kRowMajor : algorithm.output_layout;
      outputs.push_back(
          placer_.Home(ids[i], types[i], OrderFor(layout, inputs, types[i].rank()), layout));
    }
    AddTask(problem, algorithm, std::move(inputs), outputs);
    return outputs;
  }

  void AddTask(const Problem& problem, const Algorithm& algorithm, std::vector<Placed> inputs,
               std::vector<Placed> outputs) {
    Task task = {node_, problem.op, &algorithm, std::move(inputs), std::move(outputs)};
    if (const int64_t bytes = algorithm.workspace(problem))
      task.workspace = placer_.AddRegion({.bytes = bytes});
    schedule_.tasks.push_back(std::move(task));
  }

  void AddCopy(const Placed& from, const Placed& to) {
    if (from.operand.count() == 0 || SamePlace(from, to)) return;
    const Problem problem = {copy_, {&from.operand, 1}, {&to.operand, 1}, handle_};
    AddTask(problem, Select(problem, helper_policy_), {from}, {to});
  }

  // The value itself if it has the layout, and otherwise a copy that all its readers share.
  Placed WithLayout(const Placed& value, Layout layout) {
    if (value.operand.Has(layout)) return value;
    auto& copies = copies_[{value.region, value.offset}];
    for (const auto& [source, copy] : copies) {
      if (source.operand.shape == value.operand.shape && SamePlace(source, value) &&
          copy.operand.Has(layout))
        return copy;
    }
    const Placed copy =
        placer_.Fresh(value.operand, OrderFor(layout, {value}, value.operand.rank()));
    AddCopy(value, copy);
    copies.emplace_back(value, copy);
    return copy;
  }

  Placed AddView(const Node& node, const std::vector<Placed>& inputs, int output) {
    const Placed& x = inputs[0];
    const ValueId id = node.outputs[output];
    const TensorType& type = shapes_.values[id];
    const Dims row_major = RowMajorOrder(type.rank());
    if (const std::optional<View> view = node.op.ViewOf(OperandsOf(inputs), output, type.shape)) {
      const Placed y = {
          {type, view->strides}, x.region, x.offset + view->offset * SizeOf(type.dtype)};
      return reference_ ? WithLayout(y, Layout::kRowMajor) : y;
    }
    // A reshape that has to move elements: copy them into the result, seen in the input's shape.
    // An image, as after a channel shuffle, stays channels-last if it can be seen that way.
    const auto seen_as_input = [&](const Dims& strides) {
      return ReshapeStrides(type.shape, strides, x.operand.shape);
    };
    const Dims channels_last = ChannelsLastOrder(type.rank());
    const bool is_image = type.rank() == 4 && schedule_.regions[x.region].channels_last &&
                          seen_as_input(CompactStrides(type.shape, channels_last));
    const Dims& order = is_image ? channels_last : row_major;
    Placed y = placer_.Home(id, type, order, Layout::kAny);
    if (!seen_as_input(y.operand.strides)) y = placer_.Fresh(type, order);
    AddCopy(x, {{x.operand.type(), *seen_as_input(y.operand.strides)}, y.region, y.offset});
    return y;
  }

  Placed AddConcat(const Node& node, const std::vector<Placed>& inputs) {
    const int rank = inputs[0].operand.rank();
    const Placed whole = placer_.Joined(node, LeadingOrder(inputs, rank));
    int64_t first = 0;
    for (const Placed& input : inputs) {
      AddCopy(input, PartOf(node, whole, first, input.operand));
      first += input.operand.shape[NormalizeAxis(node.op.Get<Concat>().axis, rank)];
    }
    return whole;
  }

  static TensorType ProductType(const Op& op, const std::vector<Placed>& inputs) {
    return op.Infer(std::array{inputs[0].operand, inputs[1].operand}).front();
  }

  // Algorithms take only a residual of the product's own shape.
  static bool HasBroadcastResidual(const Op& op, const std::vector<Placed>& inputs) {
    return IsProduct(op) && inputs.size() > kResidualInput &&
           inputs[kResidualInput].operand.present &&
           inputs[kResidualInput].operand.shape != ProductType(op, inputs).shape;
  }

  std::vector<Placed> AddProductThenSum(const Node& node, std::vector<Placed> inputs) {
    const Placed residual = inputs.back();
    inputs.pop_back();
    const Placed product = AddKernel(WithActivation(node.op, {}), policy_, inputs,
                                     {Operand::Of(ProductType(node.op, inputs))}, {kNoValue})[0];
    return AddKernel(Elemwise{Elemwise::Mode::kAdd, *ActivationOf(node.op)}, helper_policy_,
                     {product, residual}, shapes_.OperandsOf(node.outputs), node.outputs);
  }

  const Program& program_;
  const Shapes& shapes_;
  const Handle& handle_;
  const bool reference_;
  Policy policy_;
  Policy helper_policy_;  // For the tasks that the plan adds.
  const bool joins_in_place_;
  const Op copy_ = Copy{};
  Schedule schedule_;
  Placer placer_;
  std::vector<Placed> places_;  // By value.
  // By the source's region and offset: (source, copy).
  std::map<std::pair<int, int64_t>, std::vector<std::pair<Placed, Placed>>> copies_;
  const Node* node_ = nullptr;
};

}  // namespace

Schedule MakeSchedule(const Program& program, const Shapes& shapes,
                      const std::vector<Dims>& output_strides, const Handle& handle,
                      const PlanOptions& options) {
  return Scheduler(program, shapes, output_strides, handle, options).Run();
}

std::vector<Operand> OperandsOf(const std::vector<Placed>& list) {
  std::vector<Operand> operands;
  operands.reserve(list.size());
  for (const Placed& placed : list) operands.push_back(placed.operand);
  return operands;
}

}  // namespace relite
