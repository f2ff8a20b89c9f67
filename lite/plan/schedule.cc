#include "lite/plan/schedule.h"

#include "dnn/ops/slice.h"
#include "lite/graph/epilogue.h"
#include "lite/plan/mover.h"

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

Policy NodePolicy(const PlanOptions& options) {
  return options.reference ? Policy{.required = kNaive, .forced = options.policy.forced}
                           : options.policy;
}

// For the tasks that the plan adds.
Policy HelperPolicy(const PlanOptions& options) {
  Policy policy = NodePolicy(options);
  policy.forced.clear();
  return policy;
}

class Scheduler {
 public:
  Scheduler(const Program& program, const Shapes& shapes, const Ports& ports, const Handle& handle,
            const PlanOptions& options)
      : program_(program),
        shapes_(shapes),
        ports_(ports),
        options_(options),
        uses_device_(handle.device != nullptr && !options.reference),
        policy_(NodePolicy(options)),
        joins_in_place_(!options.reference && policy_.forced.empty()),
        placer_(program, shapes, ports, joins_in_place_, schedule_.regions),
        mover_(handle, HelperPolicy(options), placer_, schedule_.tasks),
        places_(program.graph->values.size()) {
    schedule_.regions.reserve(program.constants.size() + program.computed_count);
    schedule_.tasks.reserve(std::ranges::count(shapes.runs, true) +
                            2 * (ports.inputs.size() + ports.outputs.size()));
  }

  Schedule Run() && {
    const Graph& graph = *program_.graph;
    FetchInputs();
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      if (!shapes_.runs[i]) continue;
      const Node& node = graph.nodes[i];
      mover_.set_node(&node);
      InContext([&] { return node.Label(); }, [&] { AddNode(node); });
    }
    mover_.set_node(nullptr);
    DeliverOutputs();
    return std::move(schedule_);
  }

 private:
  // All the host's work comes before the first transfer, so that the device's is one segment.
  void FetchInputs() {
    const Graph& graph = *program_.graph;
    std::vector<bool> read(graph.values.size());
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      for (const ValueId id : graph.nodes[i].inputs) {
        if (shapes_.runs[i] && id != kNoValue) read[id] = true;
      }
    }
    std::vector<ValueId> uploads;
    for (size_t port = 0; port < graph.inputs.size(); ++port) {
      const ValueId id = graph.inputs[port].value;
      const Operand& input = shapes_[id];
      if (input.value) continue;
      places_[id] = std::make_unique<Placed>(
          input,
          placer_.AddRegion(
              {.kind = Region::Kind::kInput, .residence = ports_.inputs[port], .port = port}));
      if (!uses_device_ || !read[id] || ports_.inputs[port].on_device || input.count() == 0)
        continue;
      *places_[id] = mover_.Stage(*places_[id]);
      uploads.push_back(id);
    }
    for (const ValueId id : uploads) *places_[id] = mover_.Suit(*places_[id], {.on_device = true});
  }

  // And all the host's work comes after the last.
  void DeliverOutputs() {
    std::vector<std::pair<Placed, Placed>> on_host;
    for (size_t port = 0; port < program_.outputs.size(); ++port) {
      Placed value = Place(program_.outputs[port]);
      const Placed& output = placer_.Output(port);
      if (placer_.IsOnDevice(output)) {
        mover_.AddCopy(value, output);
        continue;
      }
      if (placer_.IsOnDevice(value)) value = mover_.Suit(value, {true, Layout::kRowMajor});
      on_host.emplace_back(mover_.Suit(value, {.on_device = false}), output);
    }
    for (const auto& [value, output] : on_host) mover_.AddCopy(value, output);
  }

  Placed Place(ValueId id) {
    if (id == kNoValue) return {};
    if (!places_[id]) {
      const Operand& known = shapes_[id];
      places_[id] = std::make_unique<Placed>(
          known, placer_.AddRegion({.kind = Region::Kind::kConstant, .constant = known.value}));
    }
    return *places_[id];
  }

  void AddNode(const Node& node) {
    std::vector<Placed> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId id : node.inputs) inputs.push_back(Place(id));
    std::vector<Operand> types;
    shapes_.Collect(node.outputs, types);

    std::vector<Placed> outputs;
    bool has_kernel = false;
    if (std::ranges::none_of(types, &Operand::count)) {
      for (const Operand& type : types)
        outputs.push_back(placer_.Fresh(type, RowMajorOrder(type.rank()), uses_device_));
    } else if (node.op.is_view()) {
      for (size_t i = 0; i < types.size(); ++i)
        outputs.push_back(AddView(node, inputs, static_cast<int>(i)));
    } else if (joins_in_place_ && node.op.As<Concat>()) {
      outputs = {AddConcat(node, inputs)};
    } else {
      has_kernel = true;
      outputs = HasBroadcastResidual(node.op, inputs)
                    ? AddProductThenSum(node, inputs)
                    : AddKernel(node, node.op, policy_, std::move(inputs), types, node.outputs);
    }
    // A task without an algorithm lets an observer see the node all the same.
    if (!has_kernel) schedule_.tasks.push_back({&node, node.op, nullptr, {}, outputs});
    schedule_.tasks.back().completes_node = true;
    for (size_t i = 0; i < outputs.size(); ++i)
      places_[node.outputs[i]] = std::make_unique<Placed>(std::move(outputs[i]));
  }

  // Notes the node if it has to leave the device. A forced algorithm runs there or not at all.
  bool RunsOnDevice(const Node& node, const Op& op, const Policy& policy, Operands inputs,
                    Operands outputs) {
    if (!uses_device_) return false;
    const Problem problem = {op, inputs, outputs, mover_.HandleFor(true)};
    if (!policy.forced.empty() || HasCandidate(problem, policy)) return true;
    schedule_.cpu_nodes.push_back({node.name, std::string(op.name()), Obstacles(problem, policy)});
    return false;
  }

  static bool HasCandidate(const Problem& problem, const Policy& policy) {
    return std::ranges::any_of(
        AlgorithmsOf(problem.op.name(), problem.handle),
        [&](const Algorithm& algorithm) { return Obstacle(algorithm, problem, policy).empty(); });
  }

  std::vector<Placed> AddKernel(const Node& node, const Op& op, const Policy& policy,
                                std::vector<Placed> inputs, const std::vector<Operand>& types,
                                const std::vector<ValueId>& ids) {
    const std::vector<Operand> given = OperandsOf(inputs);
    const bool on_device = RunsOnDevice(node, op, policy, given, types);
    const Problem problem = {op, given, types, mover_.HandleFor(on_device)};
    const Algorithm& algorithm = Select(problem, policy);
    for (int i = 0; i < problem.inputs.size(); ++i) {
      if (!given[i].present) continue;
      inputs[i] = mover_.Suit(inputs[i],
                              {on_device, algorithm.input_layout(problem, i), algorithm.alignment});
    }
    const Demand demand = {on_device,
                           options_.reference ? Layout::kRowMajor : algorithm.output_layout,
                           algorithm.alignment};
    std::vector<Placed> outputs;
    for (size_t i = 0; i < types.size(); ++i) {
      const Dims order = OrderFor(demand.layout, LeadingOrder(inputs, types[i].rank()));
      outputs.push_back(placer_.Home(ids[i], types[i], order, demand));
    }
    mover_.AddTask(problem, algorithm, std::move(inputs), outputs);
    return outputs;
  }

  Placed AddView(const Node& node, const std::vector<Placed>& inputs, int output) {
    const Placed& x = inputs[0];
    const ValueId id = node.outputs[output];
    const TensorType& type = shapes_[id];
    if (const std::optional<View> view = node.op.ViewOf(OperandsOf(inputs), output, type.shape)) {
      const Placed y = {
          {type, view->strides}, x.region, x.offset + view->offset * SizeOf(type.dtype)};
      return options_.reference ? mover_.Suit(y, {false, Layout::kRowMajor}) : y;
    }
    // A reshape that has to move elements: copy them into the result, seen in the input's shape.
    // An image, as after a channel shuffle, stays channels-last if it can be seen that way.
    const auto seen_as_input = [&](const Dims& strides) {
      return ReshapeStrides(type.shape, strides, x.operand.shape);
    };
    const Dims channels_last = ChannelsLastOrder(type.rank());
    const bool is_image = type.rank() == 4 && placer_.RegionOf(x).channels_last &&
                          seen_as_input(CompactStrides(type.shape, channels_last));
    const Dims order = is_image ? channels_last : RowMajorOrder(type.rank());
    Placed y = placer_.Home(id, type, order, {uses_device_});
    if (!seen_as_input(y.operand.strides)) y = placer_.Fresh(type, order, uses_device_);
    mover_.AddCopy(x, {{x.operand.type(), *seen_as_input(y.operand.strides)}, y.region, y.offset});
    return y;
  }

  Placed AddConcat(const Node& node, const std::vector<Placed>& inputs) {
    const int rank = inputs[0].operand.rank();
    const Placed whole = placer_.Joined(node, LeadingOrder(inputs, rank), uses_device_);
    int64_t first = 0;
    for (const Placed& input : inputs) {
      mover_.AddCopy(input, PartOf(node, whole, first, input.operand));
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
    const Placed product = AddKernel(node, WithActivation(node.op, {}), policy_, inputs,
                                     {Operand::Of(ProductType(node.op, inputs))}, {kNoValue})[0];
    return AddKernel(node, Elemwise{Elemwise::Mode::kAdd, *ActivationOf(node.op)},
                     HelperPolicy(options_), {product, residual}, {shapes_[node.outputs[0]]},
                     node.outputs);
  }

  const Program& program_;
  const Shapes& shapes_;
  const Ports& ports_;
  const PlanOptions& options_;
  const bool uses_device_;
  const Policy policy_;
  const bool joins_in_place_;
  Schedule schedule_;
  Placer placer_;
  Mover mover_;
  std::vector<std::unique_ptr<Placed>> places_;  // By value.
};

}  // namespace

Schedule MakeSchedule(const Program& program, const Shapes& shapes, const Ports& ports,
                      const Handle& handle, const PlanOptions& options) {
  return Scheduler(program, shapes, ports, handle, options).Run();
}

std::vector<Operand> OperandsOf(const std::vector<Placed>& list) {
  std::vector<Operand> operands;
  operands.reserve(list.size());
  for (const Placed& placed : list) operands.push_back(placed.operand);
  return operands;
}

}  // namespace relite
