// Adds tasks to a schedule, with the copies and transfers that bring values where tasks need them.
#pragma once

#include <map>

#include "lite/plan/placer.h"

namespace relite {

class Mover {
 public:
  // `copy_policy` is for copies on the CPU.
  Mover(const Handle& handle, Policy copy_policy, Placer& placer, Schedule& schedule);

  const Handle& HandleFor(bool on_device) const { return on_device ? handle_ : cpu_; }

  // The tasks that follow belong to this call, or with null to none.
  void set_call(const Call* call) { call_ = call; }

  // The problem's operator must outlive the schedule.
  void AddTask(const Problem& problem, const Algorithm& algorithm, std::span<const Placed> inputs,
               std::span<const Placed> outputs);
  // A task without an algorithm lets an observer see the node all the same.
  void AddIdleTask(std::span<const Placed> outputs);

  // One like the task with this index, which has an algorithm.
  void RepeatTask(int index, std::span<const Placed> inputs, std::span<const Placed> outputs);

  // Between any two places.
  void AddCopy(const Placed& from, const Placed& to);

  // The value itself if it meets the demand, and otherwise a copy that all its readers share.
  Placed Suit(const Placed& value, const Demand& demand);

  // The value in a form that one transfer can move: without gaps, and pinned if it is on the host.
  Placed Stage(const Placed& value);

 private:
  Task& AppendTask(const Op& op, std::span<const Placed> inputs, std::span<const Placed> outputs);
  const Placed* FindCopy(const Placed& value, const Demand& demand);
  void Remember(const Placed& source, const Placed& copy);
  void AddLocalCopy(const Placed& from, const Placed& to);
  Placed Rearrange(const Placed& value, Layout layout);
  Placed Transfer(const Placed& value);
  Placed UploadedConstant(const Placed& value, Layout layout);

  const Handle& handle_;
  const Handle cpu_;
  const Policy copy_policy_;
  Placer& placer_;
  Schedule& schedule_;
  const Call* call_ = nullptr;
  // By the source's region and offset: (source, copy).
  std::map<std::pair<int, int64_t>, std::vector<std::pair<Placed, Placed>>> copies_;
};

}  // namespace relite
