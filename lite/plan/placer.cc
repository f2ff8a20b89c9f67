#include "lite/plan/placer.h"

#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"

namespace relite {
namespace {

bool HasOrder(const Operand& operand, const Dims& order) {
  const Dims& shape = operand.shape;
  return SameStrides(shape, CompactStrides(shape, OrderOf(shape, operand.strides)),
                     CompactStrides(shape, order));
}

int AxisOf(const Node& concat, int rank) {
  return NormalizeAxis(concat.op.Get<Concat>().axis, rank);
}

}  // namespace

Placer::Placer(const Program& program, const Shapes& shapes, const Ports& ports,
               bool in_place_concat, std::vector<Region>& regions)
    : shapes_(shapes), regions_(regions), has_destination_(program.slots.size()) {
  for (size_t port = 0; port < program.outputs.size(); ++port) {
    const ValueId id = program.outputs[port];
    outputs_.push_back(
        {&pool().Of(shapes[id], ports.output_strides[port]),
         AddRegion(
             {.kind = Region::Kind::kOutput, .residence = ports.outputs[port], .port = port})});
    ports_.emplace(id, port);
    has_destination_[id] = true;
  }
  for (const Call* call : shapes.runs) {
    if (has_destination_[program.OutputsOf(*call)[0]] && call->op->As<Transpose>())
      NoteTransposedPort(*call->node);
    if (!in_place_concat || !call->op->As<Concat>()) continue;
    const Node& node = *call->node;
    int64_t first = 0;
    for (const ValueId id : node.inputs) {
      parts_.emplace(id, Part{&node, first});
      has_destination_[id] = true;
      first += shapes[id].shape[AxisOf(node, shapes[id].rank())];
    }
  }
}

void Placer::NoteTransposedPort(const Node& transpose) {
  const Dims& order = transpose.op.Get<Transpose>().order;
  const auto port = ports_.find(transpose.outputs[0]);
  if (port == ports_.end() || order.empty()) return;
  Placed input = outputs_[port->second];
  Dims strides = input.operand->strides;
  for (int axis = 0; axis < strides.size(); ++axis)
    strides[NormalizeAxis(order[axis], strides.size())] = input.operand->strides[axis];
  input.operand = &pool().Of(shapes_[transpose.inputs[0]], strides);
  transposed_ports_.emplace(transpose.inputs[0], input);
  has_destination_[transpose.inputs[0]] = true;
}

int Placer::AddRegion(const Region& region) {
  regions_.push_back(region);
  return static_cast<int>(regions_.size() - 1);
}

bool Placer::Meets(const Placed& value, const Demand& demand) const {
  const Residence& residence = RegionOf(value).residence;
  return residence.on_device == demand.on_device && residence.alignment >= demand.alignment &&
         value.offset % demand.alignment == 0 && value.operand->Has(demand.layout);
}

Placed Placer::Fresh(const TensorType& type, const Dims& order, bool on_device) {
  const bool channels_last = type.rank() > 2 && order == ChannelsLastOrder(type.rank());
  return {
      &pool().Of(type, CompactStrides(type.shape, order)),
      AddRegion({.residence = {on_device}, .bytes = type.bytes(), .channels_last = channels_last})};
}

Placed Placer::Home(ValueId id, const TensorType& type, const Dims& order, const Demand& demand) {
  const std::optional<Placed> destination = Destination(id, type, order, demand.on_device);
  if (destination && Meets(*destination, demand) && HasOrder(*destination->operand, order))
    return *destination;
  return Fresh(type, order, demand.on_device);
}

std::optional<Placed> Placer::Destination(ValueId id, const TensorType& type, const Dims& order,
                                          bool on_device) {
  // Nested concatenations share one region up to this depth, which also bounds the recursion.
  constexpr int kDeepestNesting = 64;
  if (!HasDestination(id)) return std::nullopt;
  if (const auto port = ports_.find(id); port != ports_.end()) return outputs_[port->second];
  const auto part = parts_.find(id);
  if (part == parts_.end()) {
    const auto port = transposed_ports_.find(id);
    return port != transposed_ports_.end() ? std::optional(port->second) : std::nullopt;
  }
  if (nesting_ == kDeepestNesting) return std::nullopt;
  const auto [concat, first] = part->second;
  ++nesting_;
  const Placed& whole = Joined(*concat, order, on_device);
  --nesting_;
  return PartOf(*concat, whole, first, type);
}

const Placed& Placer::Joined(const Node& concat, const Dims& order, bool on_device) {
  if (const auto found = joined_.find(&concat); found != joined_.end()) return found->second;
  const ValueId id = concat.outputs[0];
  return joined_[&concat] = Home(id, shapes_[id], order, {on_device});
}

Placed Placer::PartOf(const Node& concat, const Placed& whole, int64_t first,
                      const TensorType& type) {
  const Dims& strides = whole.operand->strides;
  const int64_t offset = first * strides[AxisOf(concat, type.rank())] * SizeOf(type.dtype);
  return {&pool().Of(type, strides), whole.region, whole.offset + offset};
}

bool SamePlace(const Placed& a, const Placed& b) {
  return a.region == b.region && a.offset == b.offset &&
         SameStrides(a.operand->shape, a.operand->strides, b.operand->strides);
}

}  // namespace relite
