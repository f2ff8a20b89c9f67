// Runs any program: its stages in turn, and the control flow between them.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lite/plan/partition.h"
#include "lite/runtime/stage.h"

namespace relite {

// A tensor for each input, or nothing for one that is left out.
using TensorList = std::vector<std::optional<TensorRef>>;

class ControlFlow;

class Pipeline {
 public:
  Pipeline(Surroundings& surroundings, Program program,
           const std::vector<std::string>& output_names);
  Pipeline(const Pipeline&) = delete;
  ~Pipeline();

  const Program& program() const { return program_; }
  // Whether shapes follow from the inputs' alone.
  bool is_one_stage() const { return links_.size() == 1; }
  // It has the program's outputs.
  Stage& last() { return *links_.back().stage; }

  // Hands the graph's inputs to the first stage, if the program starts with one.
  Stage* Start(const TensorList& inputs);
  // Only a program of one stage can return early.
  void Run(const TensorList& inputs, bool may_return_early);
  // Frees what runs have left behind.
  void Trim();

  // Of the stages that have been planned.
  void AppendCpuNodes(std::vector<CpuNode>& nodes) const;

 private:
  // A part, with the slots of what it reads and delivers.
  struct Link {
    std::unique_ptr<Stage> stage;
    std::unique_ptr<ControlFlow> control;
    std::vector<size_t> inputs;
    std::vector<size_t> outputs;
  };

  void Feed(const Link& link);

  const Program program_;
  std::vector<Link> links_;
  TensorList slots_;  // The graph's inputs first.
  TensorList arguments_;
};

}  // namespace relite
