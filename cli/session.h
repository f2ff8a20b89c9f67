// A model and its contexts, with exceptions for statuses.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/stopwatch.h"
#include "cli/tensor.h"

namespace relite::cli {

// An input or output as the model declares it.
struct Port {
  std::string name;
  const DLTensor* type;
};

class Model {
 public:
  explicit Model(const ModelArguments& arguments);

  const relite_model* handle() const { return model_.get(); }
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  uint64_t loop_limit() const { return loop_limit_; }
  // A wrong name is a UsageError, which suggests the right one.
  size_t FindInput(const std::string& name) const;

 private:
  uint64_t loop_limit_;
  Owned<relite_model> model_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

// The JSON of relite_inspect_file, for a packed model too.
std::string DescribeModel(const std::string& path);

// What a model runs on.
struct Processor {
  std::string device;
  std::string precision;
  std::string isa;
  int32_t threads;

  // As in "avx2, 2 threads".
  std::string Text() const;
};
Processor ProcessorFor(const ModelArguments& arguments);

// A node that the device leaves to the CPU.
struct CpuNode {
  std::string name;
  std::string op;
  std::string reason;
};

class Session {
 public:
  enum class Kind { kOptimized, kReference };
  using Observer = std::function<void(const relite_step*)>;

  // Borrows `inputs`, which are in the model's order.
  Session(const Model& model, const std::vector<Tensor>& inputs, Kind kind = Kind::kOptimized);

  // Makes these outputs or intermediate values the outputs. A wrong name is a UsageError.
  void Select(const std::vector<std::string>& names);
  // Returns the seconds taken.
  double Run();
  // An exception from `observer` ends the run and passes on.
  void RunObserved(const Observer& observer);
  std::vector<Tensor> CopyOutputs();
  // Plans the model without running it.
  std::vector<CpuNode> CpuNodes();

 private:
  Owned<relite_context> context_;
};

}  // namespace relite::cli
