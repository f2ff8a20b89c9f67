// Drives the subgraphs of one If or Loop node.
#pragma once

#include <array>

#include "lite/runtime/pipeline.h"

namespace relite {

class ControlFlow {
 public:
  ControlFlow(Surroundings& surroundings, const Node& node) : around_(surroundings), node_(node) {}

  // The results are valid until the next run, and while the inputs are.
  const std::vector<TensorRef>& Run(const TensorList& inputs);
  void Trim();

  void AppendCpuNodes(std::vector<CpuNode>& nodes) const;

 private:
  // The values of one of a loop's stacked outputs, in host memory.
  struct Stack {
    TensorType item;
    std::vector<std::byte> bytes;
  };

  // A subgraph is planned when it is first entered.
  Pipeline& Enter(int which, const std::shared_ptr<const Graph>& graph);
  template <typename T>
  T ReadScalar(const TensorRef& tensor, const char* what) const;
  void RunIf(const TensorList& inputs);
  void RunLoop(const TensorList& inputs);
  void Push(Stack& stack, const TensorRef& item, int64_t trip) const;

  Surroundings& around_;
  const Node& node_;
  std::array<std::unique_ptr<Pipeline>, 2> subgraphs_;
  TensorList arguments_;
  std::vector<Stack> stacks_;
  std::vector<TensorRef> results_;
};

}  // namespace relite
