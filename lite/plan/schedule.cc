#include "lite/plan/schedule.h"

#include "dnn/ops/conv_chain.h"
#include "dnn/ops/matmul.h"
#include "dnn/ops/normalize.h"
#include "dnn/ops/slice.h"
#include "dnn/ops/view_sequence.h"
#include "lite/graph/epilogue.h"
#include "lite/plan/mover.h"

namespace relite {
namespace {

// The order of the input that an output of this rank is best laid out like: the largest that is
// not a constant.
Dims LeadingOrder(std::span<const Placed> inputs, int rank) {
  const Operand* leader = nullptr;
  const auto weight = [](const Operand& x) { return std::pair(!x.value, x.count()); };
  for (const Placed& input : inputs) {
    const Operand& x = *input.operand;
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

// Whether twins get the same algorithm and workspace. An integer product's, for one, depend on
// whether its zero points are all 0.
bool IsScheduledLikeTwins(const Call& call) {
  return call.has_twin && (!call.has_weights || call.op->As<MatMul>() || call.op->As<LayerNorm>());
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
        mover_(handle, HelperPolicy(options), placer_, schedule_),
        places_(program.slots.size(), kUnplaced),
        precedents_(program.calls.size(), kNoTask) {
    const size_t copies = 2 * (ports.inputs.size() + ports.outputs.size()) + shapes.runs.size() / 4;
    schedule_.regions.reserve(program.constants.size() + shapes.runs.size() + copies);
    schedule_.tasks.reserve(shapes.runs.size() + copies);
    schedule_.operands.reserve(program.wires.size() + 2 * copies);
    placed_.reserve(program.constants.size() + shapes.runs.size() + copies);
  }

  Schedule Run() && {
    FetchInputs();
    for (const Call* call : shapes_.runs) {
      mover_.set_call(call);
      int& precedent = precedents_[shapes_.twins[program_.IndexOf(*call)]];
      if (precedent != kNoTask && Matches(*call, schedule_.tasks[precedent])) {
        RepeatCall(*call, precedent);
        continue;
      }
      const auto first = static_cast<int>(schedule_.tasks.size());
      InContext([&] { return call->node->Label(); }, [&] { AddCall(*call); });
      if (first + 1 == std::ssize(schedule_.tasks) && IsPrecedent(schedule_.tasks.back()))
        precedent = first;
    }
    mover_.set_call(nullptr);
    DeliverOutputs();
    return std::move(schedule_);
  }

 private:
  static constexpr int32_t kUnplaced = -1;

  // All the host's work comes before the first transfer, so that the device's is one segment.
  void FetchInputs() {
    const Graph& graph = *program_.graph;
    const std::vector<bool> read = uses_device_ ? ReadValues() : std::vector<bool>();
    std::vector<ValueId> uploads;
    for (size_t port = 0; port < graph.inputs.size(); ++port) {
      const ValueId id = graph.inputs[port].value;
      const Operand& input = shapes_[id];
      if (input.value) continue;
      Put(id, {&input, placer_.AddRegion({.kind = Region::Kind::kInput,
                                          .residence = ports_.inputs[port],
                                          .port = port})});
      if (!uses_device_ || !read[id] || ports_.inputs[port].on_device || input.count() == 0)
        continue;
      Put(id, mover_.Stage(Place(id)));
      uploads.push_back(id);
    }
    for (const ValueId id : uploads) Put(id, mover_.Suit(Place(id), {.on_device = true}));
  }

  std::vector<bool> ReadValues() const {
    std::vector<bool> read(places_.size());
    for (const Call* call : shapes_.runs) {
      for (const ValueId id : program_.InputsOf(*call)) {
        if (id != kNoValue) read[id] = true;
      }
    }
    return read;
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

  void Put(ValueId id, const Placed& place) {
    places_[id] = static_cast<int32_t>(placed_.size());
    placed_.push_back(place);
  }

  Placed Place(ValueId id) {
    if (id == kNoValue) return {};
    if (places_[id] == kUnplaced) {
      const Operand& known = shapes_[id];
      Put(id,
          {&known, placer_.AddRegion({.kind = Region::Kind::kConstant, .constant = &known.value})});
    }
    return placed_[places_[id]];
  }

  void AddCall(const Call& call) {
    const std::span<const ValueId> ids = program_.OutputsOf(call);
    inputs_.clear();
    outputs_.clear();
    for (const ValueId id : program_.InputsOf(call)) inputs_.push_back(Place(id));

    if (std::ranges::none_of(ids, [&](ValueId id) { return shapes_[id].count(); })) {
      for (const ValueId id : ids) {
        const Operand& type = shapes_[id];
        outputs_.push_back(placer_.Fresh(type, RowMajorOrder(type.rank()), uses_device_));
      }
      mover_.AddIdleTask(outputs_);
    } else if (call.op->is_view()) {
      Collect(inputs_, given_);
      ViewSequence views(*call.op, given_);
      for (const ValueId id : ids) outputs_.push_back(AddView(views, id));
      mover_.AddIdleTask(outputs_);
    } else if (joins_in_place_ && call.op->As<Concat>()) {
      outputs_.push_back(AddConcat(*call.node));
      mover_.AddIdleTask(outputs_);
    } else if (call.op->As<ConvChain>()) {
      AddChain(*call.node);
    } else {
      AddResult(*call.node, call.node->op, ids);
    }
    Complete(ids);
  }

  void Complete(std::span<const ValueId> ids) {
    schedule_.tasks.back().completes_node = true;
    for (size_t i = 0; i < ids.size(); ++i) Put(ids[i], outputs_[i]);
  }

  bool HasDestination(const Call& call) const {
    return std::ranges::any_of(program_.OutputsOf(call),
                               [&](ValueId id) { return placer_.HasDestination(id); });
  }

  // Whether a call's only task is a view, or takes its inputs as they are and writes new regions.
  bool IsPrecedent(const Task& task) {
    const Call& call = *task.call;
    if (uses_device_ || options_.reference || !IsScheduledLikeTwins(call) || HasDestination(call))
      return false;
    const std::span<const ValueId> ids = program_.InputsOf(call);
    if (call.op->is_view()) {
      return std::ranges::all_of(schedule_.OutputsOf(task),
                                 [&](const Placed& y) { return y.region == Place(ids[0]).region; });
    }
    return task.algorithm != nullptr && task.algorithm->alignment == 1 &&
           std::ranges::equal(schedule_.InputsOf(task), ids, {}, &Placed::region,
                              [&](ValueId id) { return Place(id).region; });
  }

  // Whether the inputs also have the strides of the twin's. Those that are known always do.
  bool Matches(const Call& call, const Task& precedent) const {
    const auto strided = [&](ValueId id) -> const Operand* {
      const bool is_placed = id != kNoValue && program_.slots[id] < 0 && !shapes_[id].value;
      return is_placed ? placed_[places_[id]].operand : nullptr;
    };
    return !HasDestination(call) &&
           std::ranges::equal(program_.InputsOf(call), program_.InputsOf(*precedent.call), {},
                              strided, strided);
  }

  void RepeatCall(const Call& call, int precedent) {
    const Task& task = schedule_.tasks[precedent];
    const std::span<const ValueId> ids = program_.InputsOf(call);
    outputs_.assign(schedule_.OutputsOf(task).begin(), schedule_.OutputsOf(task).end());
    if (task.algorithm == nullptr) {
      const Placed x = Place(ids[0]);
      const int64_t shift = x.offset - Place(program_.InputsOf(*task.call)[0]).offset;
      for (Placed& y : outputs_) y = {y.operand, x.region, y.offset + shift};
      mover_.AddIdleTask(outputs_);
    } else {
      inputs_.clear();
      for (const ValueId id : ids) inputs_.push_back(Place(id));
      for (Placed& y : outputs_) y.region = placer_.AddRegion(placer_.RegionOf(y));
      mover_.RepeatTask(precedent, inputs_, outputs_);
    }
    Complete(program_.OutputsOf(call));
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

  // From `inputs_` to `outputs_`, which have the types in `types_`.
  void AddKernel(const Node& node, const Op& op, const Policy& policy,
                 std::span<const ValueId> ids) {
    const Operands given = Collect(inputs_, given_);
    const bool on_device = RunsOnDevice(node, op, policy, given, types_);
    const Problem problem = {op, given, types_, mover_.HandleFor(on_device)};
    const Algorithm& algorithm = Select(problem, policy);
    for (int i = 0; i < given.size(); ++i) {
      if (!given[i].present) continue;
      inputs_[i] = mover_.Suit(
          inputs_[i], {on_device, algorithm.input_layout(problem, i), algorithm.alignment});
    }
    const Demand demand = {on_device,
                           options_.reference ? Layout::kRowMajor : algorithm.output_layout,
                           algorithm.alignment};
    const bool follows_input = demand.layout == Layout::kAny || demand.layout == Layout::kCompact;
    outputs_.clear();
    for (size_t i = 0; i < types_.size(); ++i) {
      const int rank = types_[i].rank();
      const Dims order = follows_input ? LeadingOrder(inputs_, rank)
                                       : OrderFor(demand.layout, RowMajorOrder(rank));
      outputs_.push_back(placer_.Home(ids[i], types_[i], order, demand));
    }
    mover_.AddTask(problem, algorithm, inputs_, outputs_);
  }

  Placed AddView(ViewSequence& views, ValueId id) {
    const Placed& x = inputs_[0];
    const TensorType& type = shapes_[id];
    if (const std::optional<View> view = views.Next(type.shape)) {
      const Placed y = {&placer_.pool().Of(type, view->strides), x.region,
                        x.offset + view->offset * SizeOf(type.dtype)};
      return options_.reference ? mover_.Suit(y, {false, Layout::kRowMajor}) : y;
    }
    // A reshape that has to move elements: copy them into the result, seen in the input's shape.
    // An image, as after a channel shuffle, stays channels-last if it can be seen that way.
    const auto seen_as_input = [&](const Dims& strides) {
      return ReshapeStrides(type.shape, strides, x.operand->shape);
    };
    const Dims channels_last = ChannelsLastOrder(type.rank());
    const bool is_image = type.rank() == 4 && placer_.RegionOf(x).channels_last &&
                          seen_as_input(CompactStrides(type.shape, channels_last));
    const Dims order = is_image ? channels_last : RowMajorOrder(type.rank());
    Placed y = placer_.Home(id, type, order, {uses_device_});
    if (!seen_as_input(y.operand->strides)) y = placer_.Fresh(type, order, uses_device_);
    mover_.AddCopy(x, {&placer_.pool().Of(*x.operand, *seen_as_input(y.operand->strides)), y.region,
                       y.offset});
    return y;
  }

  Placed AddConcat(const Node& node) {
    const int rank = inputs_[0].operand->rank();
    const Placed whole = placer_.Joined(node, LeadingOrder(inputs_, rank), uses_device_);
    int64_t first = 0;
    for (const Placed& input : inputs_) {
      mover_.AddCopy(input, placer_.PartOf(node, whole, first, *input.operand));
      first += input.operand->shape[NormalizeAxis(node.op.Get<Concat>().axis, rank)];
    }
    return whole;
  }

  TensorType ProductType(const Op& op) {
    return op.Infer(Collect(std::span(inputs_).first(2), given_)).front();
  }

  // Algorithms take only a residual of the product's own shape.
  bool HasBroadcastResidual(const Op& op) {
    return inputs_.size() > kResidualInput && inputs_[kResidualInput].operand->present &&
           IsProduct(op) && inputs_[kResidualInput].operand->shape != ProductType(op).shape;
  }

  // Computes the node's outputs, `ids`, by `op`.
  void AddResult(const Node& node, const Op& op, std::span<const ValueId> ids) {
    if (HasBroadcastResidual(op)) return AddProductThenSum(node, op);
    shapes_.Collect(ids, types_);
    AddKernel(node, op, policy_, ids);
  }

  // A product that is not a value of the graph.
  Placed AddInnerProduct(const Node& node, const Op& op) {
    types_ = {Operand::Of(ProductType(op))};
    AddKernel(node, op, policy_, {&kNoValue, 1});
    return outputs_[0];
  }

  // The links run one by one unless a tuned algorithm takes them together.
  void AddChain(const Node& node) {
    Policy tuned = policy_;
    tuned.forbidden |= kNaive;
    shapes_.Collect(node.outputs, types_);
    if (HasCandidate({node.op, Collect(inputs_, given_), types_, mover_.HandleFor(uses_device_)},
                     tuned))
      return AddKernel(node, node.op, tuned, node.outputs);
    const auto& chain = node.op.Get<ConvChain>();
    const std::vector<Placed> all = inputs_;
    Placed x = all[0];
    for (size_t link = 0;; ++link) {
      const Op& op = schedule_.added_ops.emplace_front(chain.links[link]);
      inputs_ = chain.InputsOf<Placed>(link, all, x, Place(kNoValue));
      if (link + 1 == chain.links.size()) return AddResult(node, op, node.outputs);
      x = AddInnerProduct(node, op);
    }
  }

  void AddProductThenSum(const Node& node, const Op& op) {
    const Placed residual = inputs_.back();
    inputs_.pop_back();
    const Placed product =
        AddInnerProduct(node, schedule_.added_ops.emplace_front(WithActivation(op, {})));
    inputs_ = {product, residual};
    shapes_.Collect(node.outputs, types_);
    const Elemwise sum = {Elemwise::Mode::kAdd, *ActivationOf(op)};
    AddKernel(node, schedule_.added_ops.emplace_front(sum), HelperPolicy(options_), node.outputs);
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
  std::vector<int32_t> places_;  // By value: an index into `placed_`.
  std::vector<Placed> placed_;
  std::vector<int> precedents_;  // By the first of some twins: a task that the others can repeat.
  // Of the call at hand. They are members so that their memory serves every call.
  std::vector<Placed> inputs_;
  std::vector<Placed> outputs_;
  std::vector<Operand> given_;
  std::vector<Operand> types_;
};

}  // namespace

Schedule MakeSchedule(const Program& program, const Shapes& shapes, const Ports& ports,
                      const Handle& handle, const PlanOptions& options) {
  return Scheduler(program, shapes, ports, handle, options).Run();
}

Operands Collect(std::span<const Placed> list, std::vector<Operand>& operands) {
  operands.clear();
  operands.reserve(list.size());
  for (const Placed& placed : list) operands.push_back(*placed.operand);
  return operands;
}

}  // namespace relite
