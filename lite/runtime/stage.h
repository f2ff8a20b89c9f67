// A program without cuts, with its plans and its tensors.
#pragma once

#include <list>
#include <optional>

#include "lite/graph/limits.h"
#include "lite/runtime/arena.h"
#include "lite/runtime/bindings.h"
#include "lite/runtime/executor.h"
#include "lite/runtime/model.h"

namespace relite {

// What all stages of one context run with.
struct Surroundings {
  std::shared_ptr<const Model> model;
  PlanOptions options;
  Handle handle;
  std::shared_ptr<Arena> arena;
  Observer observer;
  Cancellation cancellation;
  int64_t loop_limit = kDefaultLoopLimit;
  int64_t trips = 0;  // Of all loops in the current run.
};

class Stage {
 public:
  // `output_names` are for messages.
  Stage(Surroundings& surroundings, Program program, const std::vector<std::string>& output_names);
  Stage(const Stage&) = delete;

  // Null unsets.
  void SetInput(size_t index, const TensorRef* tensor) {
    plan_is_current_ &= !inputs_.Set(index, tensor);
  }
  void BindOutput(size_t index, const TensorRef* tensor) {
    plan_is_current_ &= !outputs_.Bind(index, tensor);
  }
  void KeepOutputsOnDevice(bool enabled);
  Outputs& outputs() { return outputs_; }

  // With the current inputs.
  TensorType OutputType(size_t index);
  void EnsurePlan();
  // Of the plan that was used last, if there is one.
  std::span<const CpuNode> cpu_nodes() const;

  // With `may_return_early`, a run that only enqueues work does not wait for it.
  void Run(bool may_return_early);
  // Frees the plans and the outputs' memory. No run is unfinished.
  void Trim();

 private:
  struct CachedPlan {
    std::vector<int64_t> key;
    std::vector<TensorRef> outputs;  // Without data.
    // On the CPU it outlasts the next change of plan only if its key has come back. Otherwise the
    // shapes that are seen once would each keep the weights in their own algorithms' forms.
    std::optional<Executor> executor;
    bool has_come_back = false;
  };

  std::list<CachedPlan>::iterator FindPlan();
  CachedPlan MakePlan() const;
  void Retire(CachedPlan& plan) const;
  CachedPlan& CurrentPlan();
  template <typename Body>
  void AvoidingRefusals(const Body& body);
  void RunPlan(CachedPlan& current, bool may_return_early);

  Surroundings& around_;
  const Handle& handle_;
  const Program program_;
  Inputs inputs_;
  Outputs outputs_;
  std::list<CachedPlan> plans_;  // The most recently used first, which has its executor.
  bool plan_is_current_ = false;
  std::vector<int64_t> key_;
};

}  // namespace relite
