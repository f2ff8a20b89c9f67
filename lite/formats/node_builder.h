// Adds the nodes that stand for one operator of a file.
#pragma once

#include <string>
#include <vector>

#include "dnn/ops/elemwise.h"
#include "lite/graph/graph.h"

namespace relite {

// Refuses a valid operator that Relite cannot express. The parts name what is missing, as a noun
// phrase that is the same for every such node, so that the refusals can be counted together.
template <typename... Parts>
[[noreturn]] void Unsupported(const Parts&... parts) {
  Fail(ErrorCode::kUnsupported, parts...);
}

class NodeBuilder {
 public:
  // Every node takes `name`.
  NodeBuilder(Graph& graph, std::string_view name)
      : graph_(graph), name_(name.substr(0, kLongestName)) {}
  virtual ~NodeBuilder() = default;

  const std::string& name() const { return name_; }

  // These return copies, because adding a node moves the graph's values.
  TensorType type(ValueId value) const { return graph_.type(value); }
  DType dtype(ValueId value) const { return graph_.type(value).dtype; }
  Tensor constant(ValueId value) const { return graph_.constant(value); }
  // Refuses the operator if the rank is not known.
  int Rank(ValueId value) const;
  // Refuses the operator unless the value's type is a floating-point one.
  void NeedFloat(ValueId value) const;

  ValueId Add(const Op& op, const std::vector<ValueId>& inputs);
  // Every node is added through this.
  virtual std::vector<ValueId> AddNode(const Op& op, const std::vector<ValueId>& inputs);

  ValueId Constant(const Tensor& tensor) { return graph_.AddConstant(tensor); }
  ValueId IntVector(const Dims& values) { return Constant(Tensor::FromInts(values)); }
  // A constant of rank 0 with the element type of `like`.
  ValueId ScalarLike(ValueId like, double value);

  ValueId Apply(Elemwise::Mode mode, const std::vector<ValueId>& inputs);
  ValueId Activate(const Activation& activation, ValueId x);
  ValueId CastTo(DType to, ValueId x);
  // `shape` may hold one -1. A constant stays one, and shares its elements.
  ValueId ReshapeTo(const Dims& shape, ValueId x);

  // Functions that both formats have and no single operator computes.
  ValueId IsNan(ValueId x);
  ValueId IsInfinite(ValueId x);
  ValueId Sign(ValueId x);

 private:
  // An operator with many inputs can become as many nodes, each with a copy of the name.
  static constexpr size_t kLongestName = 1024;

  Graph& graph_;
  std::string name_;
};

// Gives `value` the file's name for it. A value that already has a name keeps it, and another that
// is equal to it is returned.
ValueId Named(Graph& graph, ValueId value, std::string_view name);

// A value that nothing computes, for a port that depends on something unsupported.
ValueId AddPlaceholder(Graph& graph, const TensorType& type);

}  // namespace relite
