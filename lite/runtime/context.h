// One caller's memory, plans and bindings for a model.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "lite/plan/plan.h"
#include "lite/runtime/arena.h"
#include "lite/runtime/model.h"
#include "lite/runtime/tensor_ref.h"

namespace relite {

struct ContextOptions {
  int threads = 0;         // 0 for one per CPU.
  std::optional<Isa> isa;  // DefaultIsa() unless set.
  PlanOptions plan;
  Allocator allocator = AllocateHost;
  std::function<void(int thread)> affinity;  // If set, the context has threads of its own.
};

// The handle that the options describe, on the shared pool.
Handle MakeHandle(const ContextOptions& options);

// A step that has just run.
struct Observation {
  const Graph& graph;
  const Step& step;
  void* const* outputs;
  double seconds;
};

class Context {
 public:
  using Observer = std::function<void(const Observation&)>;

  Context(std::shared_ptr<const Model> model, const ContextOptions& options);

  const Model& model() const { return *model_; }
  size_t output_count() const { return outputs_.size(); }

  void ShareArena(const Context& owner);
  void SetObserver(Observer observer);
  // No names mean the model's outputs.
  void SelectOutputs(const std::optional<std::vector<std::string>>& names);
  // Null unsets.
  void SetInput(size_t index, const TensorRef* tensor);
  void BindOutput(size_t index, const TensorRef* tensor);

  // With the current inputs.
  TensorType OutputType(size_t index);

  void Run();
  void Cancel() { cancelled_.store(true, std::memory_order_relaxed); }

  // Of the last run.
  const TensorRef& Output(size_t index) const;
  // Gives up the memory of Output(index).
  Buffer TakeOutput(size_t index);

 private:
  struct Storage {
    Buffer memory;
    int64_t capacity = 0;
  };

  struct OutputSlot {
    std::string name;
    std::optional<TensorRef> bound;
    Storage owned;
    Storage previous;  // In use only while the caller feeds this output back in.
    TensorRef result;
    bool has_result = false;
  };

  struct CachedPlan {
    std::vector<int64_t> key;
    std::vector<TensorRef> outputs;  // Without data.
    Plan plan;
  };

  void RequireIdle() const;
  void RequireOutput(size_t index) const;
  bool IsNeeded(size_t input) const;
  bool DecidesShape(size_t input) const;
  void RequireInputs(bool with_data) const;
  Tensor ValueOf(size_t input) const;
  Shapes CurrentShapes() const;
  void MakeKey();
  CachedPlan MakePlan() const;
  CachedPlan& CurrentPlan();
  static void RequireBoundType(const OutputSlot& slot, const TensorType& type);
  void RequireNoOverlap(const OutputSlot& slot) const;
  bool IsReadAsInput(const OutputSlot& slot) const;
  void PlaceOutputs(const CachedPlan& current);
  void Execute(const Plan& plan, uint32_t callers_float_mode);

  std::shared_ptr<const Model> model_;
  PlanOptions plan_options_;
  std::function<void(int)> affinity_;  // Until the first run has called it.
  std::unique_ptr<ThreadPool> own_pool_;
  Handle handle_;
  std::shared_ptr<Arena> arena_;
  Observer observer_;

  std::optional<Program> program_;
  std::list<CachedPlan> plans_;  // The most recently used first.
  bool plan_is_current_ = false;
  std::vector<int64_t> key_;

  std::vector<std::optional<TensorRef>> inputs_;
  std::vector<OutputSlot> outputs_;
  std::vector<void*> input_data_;
  std::vector<void*> output_data_;
  bool running_ = false;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace relite
