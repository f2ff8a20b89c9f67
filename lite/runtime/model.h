// A graph and its weights. It does not change, and any number of contexts share it.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "dnn/core/pack_cache.h"
#include "lite/plan/shapes.h"

namespace relite {

// How far the graph that a program runs is rewritten.
enum class Form { kAsLoaded, kForCpu, kForDevice };

class Model {
 public:
  explicit Model(Graph graph);

  const std::vector<Port>& inputs() const { return source_->inputs; }
  const std::vector<Port>& outputs() const { return source_->outputs; }
  const Graph& source() const { return *source_; }
  const std::shared_ptr<PackCache>& packs() const { return packs_; }

  size_t FindInput(std::string_view name) const;
  // An output or a named intermediate value.
  ValueId FindValue(std::string_view name) const;

  Program ProgramFor(std::vector<ValueId> wanted, Form form) const;

  // True only the first time.
  bool TakeCpuNodeWarning() const { return !warned_of_cpu_nodes_.exchange(true); }

 private:
  std::shared_ptr<const Graph> OptimizedFor(std::vector<ValueId> wanted, Form form) const;

  std::shared_ptr<const Graph> source_;
  std::shared_ptr<const Graph> optimized_;
  std::vector<bool> survives_;  // By value: whether `optimized_` still has it.
  // Graphs that keep other values, by their sorted ids, the most recently used first. Each has its
  // own folded weights, which contexts should share too. Ids that end in kNoValue stand for a
  // device's graph of a quantized model, which keeps the float operators that the file has.
  mutable std::list<std::pair<std::vector<ValueId>, std::shared_ptr<const Graph>>> variants_;
  mutable std::mutex variants_mutex_;
  std::unordered_map<std::string_view, size_t> inputs_by_name_;
  std::unordered_map<std::string_view, ValueId> values_by_name_;
  std::shared_ptr<PackCache> packs_;
  mutable std::atomic<bool> warned_of_cpu_nodes_ = false;
};

// Where the inputs' declared shapes are complete, gives the outputs those that follow from them.
void DeclareOutputShapes(Graph& graph);

// The bytes of all constants, with shared elements counted once.
int64_t WeightBytes(const Graph& graph);

}  // namespace relite
