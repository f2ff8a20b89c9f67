// One caller's memory, stream and plans for a model.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "dnn/ops/bookkeeping.h"
#include "lite/runtime/pipeline.h"

namespace relite {

struct ContextOptions {
  const Device* device = nullptr;  // Null for the CPU.
  int threads = 0;                 // 0 for one per CPU.
  std::optional<Isa> isa;          // DefaultIsa() unless set.
  PlanOptions plan;
  int64_t loop_limit = kDefaultLoopLimit;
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

  size_t output_count() const { return outputs().size(); }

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

  // With the current inputs. Where shapes depend on data or on control flow, the type is what holds
  // for every run, and the list has only the nodes that have been planned so far.
  TensorType OutputType(size_t index);
  const std::vector<CpuNode>& CpuNodes();

  void Run();
  void Synchronize();
  // Frees the arena, the plans and the outputs. Inputs, bindings and the selection stay.
  void Trim();
  void Cancel() { around_.cancellation.Request(); }
  void SetCancelCallback(std::function<bool()> callback);

  // Of the last run.
  const TensorRef& Output(size_t index) const { return outputs().Result(index); }
  // Gives up the memory of Output(index).
  Buffer TakeOutput(size_t index) { return outputs().Take(index); }

 private:
  void RequireIdle() const;
  Outputs& outputs() const { return pipeline_->last().outputs(); }

  std::function<void(int)> affinity_;  // Until the first run has called it.
  std::unique_ptr<ThreadPool> own_pool_;
  Surroundings around_;
  Inputs inputs_;
  States states_;
  std::unique_ptr<Pipeline> pipeline_;
  std::vector<CpuNode> cpu_nodes_;
  bool on_callers_stream_ = false;
  bool running_ = false;
};

}  // namespace relite
