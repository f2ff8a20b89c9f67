// The tensors that a context reads and writes, and what a plan depends on about them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lite/plan/schedule.h"
#include "lite/runtime/overlap_search.h"
#include "lite/runtime/recycler.h"
#include "lite/runtime/tensor_ref.h"

namespace relite {

class Inputs {
 public:
  Inputs(const Graph& graph, const Handle& handle);

  // Null unsets. Returns whether the plan may have to change.
  bool Set(size_t index, const TensorRef* tensor);

  // Every input that the program reads is set, and has data if it decides a shape or `with_data`.
  void RequireComplete(const Program& program, bool with_data) const;
  bool AnyDecidesShape(const Program& program) const;
  void AppendKey(const Program& program, std::vector<int64_t>& key) const;
  Shapes InferShapes(const Program& program) const;
  std::vector<Residence> Residences() const;

  const std::vector<std::optional<TensorRef>>& tensors() const { return tensors_; }
  const std::vector<void*>& data() const { return data_; }
  const Port& port(size_t index) const { return graph_.inputs[index]; }

 private:
  ValueId IdOf(size_t index) const { return graph_.inputs[index].value; }
  Tensor ValueOf(size_t index) const;

  const Graph& graph_;
  const Handle& handle_;
  std::vector<std::optional<TensorRef>> tensors_;
  std::vector<void*> data_;
};

class Outputs {
 public:
  Outputs(const Handle& handle, const std::vector<std::string>& names);

  size_t size() const { return slots_.size(); }
  void RequireIndex(size_t index) const;

  // Null releases. Returns whether the plan may have to change.
  bool Bind(size_t index, const TensorRef* tensor);
  // For those that are not bound.
  void KeepOnDevice(bool enabled) { keep_on_device_ = enabled; }
  bool keeps_on_device() const { return keep_on_device_; }

  void AppendKey(std::vector<int64_t>& key) const;
  // The form of an output of this type, without data.
  TensorRef FormOf(size_t index, const TensorType& type) const;
  Residence ResidenceOf(size_t index) const;

  // Finds memory for outputs of these forms. They have no results until Complete.
  void Place(const std::vector<TensorRef>& forms, const Program& program, const Inputs& inputs);
  const std::vector<void*>& data() const { return data_; }
  void SetComplete(bool complete);

  const TensorRef& Result(size_t index) const;
  // Gives up the memory of Result(index).
  Buffer Take(size_t index);
  // Frees all memory, and with it the results.
  void Trim();

 private:
  struct Storage {
    Buffer memory;
    int64_t capacity = 0;
    const Device* device = nullptr;
  };

  struct Slot {
    std::string name;
    std::optional<TensorRef> bound;
    Storage owned;
    Storage previous;  // In use only while the caller feeds this output back in.
    Recycler recycler;
    TensorRef result;
    bool has_result = false;
  };

  static void RequireBoundType(const Slot& slot, const TensorType& type);
  void RequireNoOverlap(const Program& program, const Inputs& inputs);

  const Handle* handle_;
  std::vector<Slot> slots_;
  std::vector<void*> data_;
  std::vector<const void*> sorted_inputs_;  // Of the run at hand; a member so as not to allocate.
  OverlapSearch overlaps_;
  bool keep_on_device_ = false;
};

}  // namespace relite
