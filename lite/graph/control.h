// Operators that run subgraphs. They have no algorithms: the runtime drives them.
//
// A subgraph sees nothing but its inputs. What it reads from the graphs around it is "captured":
// passed as further inputs, of both the node and the subgraph.
#pragma once

#include <memory>

#include "lite/graph/graph.h"

namespace relite {

// Inputs: a condition of one bool, then the captured values, which are both branches' inputs.
struct If {
  static constexpr std::string_view kName = "If";
  static constexpr Arity kInputs = {1, Arity::kAny};
  static constexpr bool kIsOpaque = true;

  std::shared_ptr<const Graph> then_branch;
  std::shared_ptr<const Graph> else_branch;

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const { return Infer(inputs); }
};

// Inputs: optionally the most trips (one int64) and a condition (one bool), then the first values
// of what is carried from trip to trip, then the captured values.
// The body's inputs: the trip's number and the condition (both of rank 0), the carried values, the
// captured values. Its outputs: the next condition, the next carried values, then values to stack.
// Outputs: the last carried values, then each stacked value with the trips along a new first axis.
// A loop without a condition ignores the body's.
struct Loop {
  static constexpr std::string_view kName = "Loop";
  static constexpr Arity kInputs = {0, Arity::kAny};
  static constexpr bool kIsOpaque = true;
  static constexpr int kFirstCarried = 2;

  std::shared_ptr<const Graph> body;
  int carried = 0;

  std::vector<TensorType> Infer(Operands inputs) const;
  std::vector<TensorType> InferUnranked(Operands inputs) const { return Infer(inputs); }
};

// What holds for a value that may have either type.
TensorType Either(const TensorType& a, const TensorType& b);

inline bool IsControl(const Op& op) { return op.As<If>() || op.As<Loop>(); }

std::vector<const Graph*> SubgraphsOf(const Op& op);

// The same operator with `rewrite` applied to each of its subgraphs.
Op WithSubgraphs(const Op& op, const std::function<Graph(const Graph&)>& rewrite);

}  // namespace relite
