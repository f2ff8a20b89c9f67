// Adds tasks to a schedule, with the copies and transfers that bring values where tasks need them.
#pragma once

#include <map>

#include "lite/plan/placer.h"

namespace relite {

class Mover {
 public:
  // `copy_policy` is for copies on the CPU.
  Mover(const Handle& handle, Policy copy_policy, Placer& placer, std::vector<Task>& tasks);

  const Handle& HandleFor(bool on_device) const { return on_device ? handle_ : cpu_; }

  // The tasks that follow belong to this node, or with null to none.
  void set_node(const Node* node) { node_ = node; }

  void AddTask(const Problem& problem, const Algorithm& algorithm, std::vector<Placed> inputs,
               std::vector<Placed> outputs);

  // Between any two places.
  void AddCopy(const Placed& from, const Placed& to);

  // The value itself if it meets the demand, and otherwise a copy that all its readers share.
  Placed Suit(const Placed& value, const Demand& demand);

  // The value in a form that one transfer can move: without gaps, and pinned if it is on the host.
  Placed Stage(const Placed& value);

 private:
  const Placed* FindCopy(const Placed& value, const Demand& demand);
  void Remember(const Placed& source, const Placed& copy);
  void AddLocalCopy(const Placed& from, const Placed& to);
  Placed Rearrange(const Placed& value, Layout layout);
  Placed Transfer(const Placed& value);
  Placed UploadedConstant(const Placed& value, Layout layout);

  const Handle& handle_;
  const Handle cpu_;
  const Policy copy_policy_;
  const Op copy_;
  Placer& placer_;
  std::vector<Task>& tasks_;
  const Node* node_ = nullptr;
  // By the source's region and offset: (source, copy).
  std::map<std::pair<int, int64_t>, std::vector<std::pair<Placed, Placed>>> copies_;
};

}  // namespace relite
