// One caller's memory, stream and plans for a model.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "lite/runtime/arena.h"
#include "lite/runtime/bindings.h"
#include "lite/runtime/executor.h"

namespace relite {

struct ContextOptions {
  const Device* device = nullptr;  // Null for the CPU.
  int threads = 0;                 // 0 for one per CPU.
  std::optional<Isa> isa;          // DefaultIsa() unless set.
  PlanOptions plan;
  Allocator allocator = DefaultAllocator;
  std::function<void(int thread)> affinity;  // If set, the context has threads of its own.
};

// The handle that the options describe, on the shared pool and with a new stream.
Handle MakeHandle(const ContextOptions& options);

class Context {
 public:
  Context(std::shared_ptr<const Model> model, const ContextOptions& options);
  Context(const Context&) = delete;
  ~Context();

  size_t output_count() const { return outputs_.size(); }

  void ShareArena(const Context& owner);
  void SetObserver(Observer observer);
  // With a queue of the caller's, a run that only enqueues work returns without waiting for it.
  void SetStream(void* native);
  void KeepOutputsOnDevice(bool enabled);
  // No names mean the model's outputs.
  void SelectOutputs(const std::optional<std::vector<std::string>>& names);
  // Null unsets.
  void SetInput(size_t index, const TensorRef* tensor);
  void BindOutput(size_t index, const TensorRef* tensor);

  // With the current inputs.
  TensorType OutputType(size_t index);
  const std::vector<CpuNode>& CpuNodes();

  void Run();
  void Synchronize();
  void Cancel() { cancelled_.store(true, std::memory_order_relaxed); }

  // Of the last run.
  const TensorRef& Output(size_t index) const { return outputs_.Result(index); }
  // Gives up the memory of Output(index).
  Buffer TakeOutput(size_t index) { return outputs_.Take(index); }

 private:
  struct CachedPlan {
    std::vector<int64_t> key;
    std::vector<TensorRef> outputs;  // Without data.
    Executor executor;
  };

  void RequireIdle() const;
  std::list<CachedPlan>::iterator FindPlan();
  CachedPlan MakePlan() const;
  CachedPlan& CurrentPlan();
  template <typename Body>
  void AvoidingRefusals(const Body& body);
  void RunPlan(CachedPlan& current);

  std::shared_ptr<const Model> model_;
  PlanOptions plan_options_;
  std::function<void(int)> affinity_;  // Until the first run has called it.
  std::unique_ptr<ThreadPool> own_pool_;
  Handle handle_;
  void* callers_stream_ = nullptr;
  std::shared_ptr<Arena> arena_;
  Observer observer_;

  Inputs inputs_;
  Outputs outputs_;
  std::optional<Program> program_;
  std::list<CachedPlan> plans_;  // The most recently used first.
  bool plan_is_current_ = false;
  std::vector<int64_t> key_;

  bool running_ = false;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace relite
