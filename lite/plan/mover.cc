#include "lite/plan/mover.h"

#include "dnn/ops/elemwise.h"

namespace relite {
namespace {

const Algorithm& TransferAlgorithm(bool to_device) {
  const auto make = [](bool upward) {
    return new Algorithm{.name = upward ? "upload" : "download",
                         .prepare = [upward](const Problem& problem) -> Kernel {
                           return [upward, bytes = problem.inputs[0].bytes()](const Args& args) {
                             const Stream& stream = *args.handle.stream;
                             (upward ? stream.upload : stream.download)(args.output<void>(),
                                                                        args.input<void>(0), bytes);
                           };
                         }};
  };
  static const Algorithm* const upload = make(true);
  static const Algorithm* const download = make(false);
  return to_device ? *upload : *download;
}

const Op& CopyOp() {
  static const Op& copy = *new Op(Copy{});
  return copy;
}

}  // namespace

Mover::Mover(const Handle& handle, Policy copy_policy, Placer& placer, Schedule& schedule)
    : handle_(handle),
      cpu_(handle.OnCpu()),
      copy_policy_(std::move(copy_policy)),
      placer_(placer),
      schedule_(schedule) {}

Task& Mover::AppendTask(const Op& op, std::span<const Placed> inputs,
                        std::span<const Placed> outputs) {
  std::vector<Placed>& operands = schedule_.operands;
  schedule_.tasks.push_back({.call = call_,
                             .op = &op,
                             .first_operand = static_cast<uint32_t>(operands.size()),
                             .input_count = static_cast<uint32_t>(inputs.size()),
                             .output_count = static_cast<uint32_t>(outputs.size())});
  operands.insert(operands.end(), inputs.begin(), inputs.end());
  operands.insert(operands.end(), outputs.begin(), outputs.end());
  return schedule_.tasks.back();
}

void Mover::AddTask(const Problem& problem, const Algorithm& algorithm,
                    std::span<const Placed> inputs, std::span<const Placed> outputs) {
  Task& task = AppendTask(problem.op, inputs, outputs);
  task.algorithm = &algorithm;
  task.on_device = problem.handle.device != nullptr;
  if (const int64_t bytes = algorithm.workspace(problem))
    task.workspace = placer_.AddRegion({.residence = {task.on_device}, .bytes = bytes});
}

void Mover::AddIdleTask(std::span<const Placed> outputs) { AppendTask(*call_->op, {}, outputs); }

void Mover::RepeatTask(int index, std::span<const Placed> inputs, std::span<const Placed> outputs) {
  Task& task = AppendTask(*schedule_.tasks[index].op, inputs, outputs);
  Task& earlier = schedule_.tasks[index];
  earlier.is_repeated = true;
  task.repeats = index;
  task.algorithm = earlier.algorithm;
  if (earlier.workspace != kNoRegion)
    task.workspace = placer_.AddRegion(schedule_.regions[earlier.workspace]);
}

void Mover::AddCopy(const Placed& from, const Placed& to) {
  if (from.operand->count() == 0 || SamePlace(from, to)) return;
  AddLocalCopy(Suit(from, {placer_.IsOnDevice(to)}), to);
}

void Mover::AddLocalCopy(const Placed& from, const Placed& to) {
  const bool on_device = placer_.IsOnDevice(to);
  const Problem problem = {CopyOp(), {from.operand, 1}, {to.operand, 1}, HandleFor(on_device)};
  AddTask(problem, Select(problem, on_device ? Policy() : copy_policy_), {&from, 1}, {&to, 1});
}

Placed Mover::Suit(const Placed& value, const Demand& demand) {
  if (placer_.Meets(value, demand)) return value;
  if (value.operand->count() == 0)
    return placer_.Fresh(*value.operand, RowMajorOrder(value.operand->rank()), demand.on_device);
  if (const Placed* copy = FindCopy(value, demand)) return *copy;

  Placed copy;
  if (placer_.IsOnDevice(value) == demand.on_device) {
    copy = Rearrange(value, demand.layout);
  } else if (demand.on_device && placer_.RegionOf(value).kind == Region::Kind::kConstant) {
    copy = Suit(UploadedConstant(value, demand.layout), demand);
  } else {
    const Placed* moved = FindCopy(value, {demand.on_device});
    copy = Suit(moved != nullptr ? Placed(*moved) : Transfer(value), demand);
  }
  Remember(value, copy);
  return copy;
}

Placed Mover::Stage(const Placed& value) {
  // The host's arena is pinned, and the caller's memory is not.
  const bool reachable =
      placer_.IsOnDevice(value) || placer_.RegionOf(value).kind == Region::Kind::kArena;
  return reachable && value.operand->Has(Layout::kCompact) ? value
                                                           : Rearrange(value, Layout::kCompact);
}

const Placed* Mover::FindCopy(const Placed& value, const Demand& demand) {
  for (const auto& [source, copy] : copies_[{value.region, value.offset}]) {
    if (source.operand->shape == value.operand->shape && SamePlace(source, value) &&
        placer_.Meets(copy, demand))
      return &copy;
  }
  return nullptr;
}

void Mover::Remember(const Placed& source, const Placed& copy) {
  copies_[{source.region, source.offset}].emplace_back(source, copy);
}

Placed Mover::Rearrange(const Placed& value, Layout layout) {
  const Dims order = OrderFor(layout, OrderOf(value.operand->shape, value.operand->strides));
  const Placed copy = placer_.Fresh(*value.operand, order, placer_.IsOnDevice(value));
  AddLocalCopy(value, copy);
  return copy;
}

Placed Mover::Transfer(const Placed& value) {
  const Placed from = Stage(value);
  const bool to_device = !placer_.IsOnDevice(from);
  const Placed to =
      placer_.Fresh(*from.operand, OrderOf(from.operand->shape, from.operand->strides), to_device);
  AddTask({CopyOp(), {from.operand, 1}, {to.operand, 1}, handle_}, TransferAlgorithm(to_device),
          {&from, 1}, {&to, 1});
  Remember(value, to);
  Remember(to, from);
  return to;
}

// A whole constant is rearranged once, on its way up. A view of one keeps its strides.
Placed Mover::UploadedConstant(const Placed& value, Layout layout) {
  Region region = placer_.RegionOf(value);
  const Dims& shape = region.constant->shape();
  const bool is_whole = bool{value.operand->value};
  Operand held = Operand::Of(*region.constant);
  if (is_whole) held.strides = CompactStrides(shape, OrderFor(layout, RowMajorOrder(shape.size())));
  const Operand& kept = placer_.pool().Keep(held);
  region.constant_strides = &kept.strides;
  region.residence.on_device = true;
  return {is_whole ? &kept : value.operand, placer_.AddRegion(region), value.offset};
}

}  // namespace relite
