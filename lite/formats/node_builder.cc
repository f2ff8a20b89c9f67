#include "lite/formats/node_builder.h"

#include <limits>

#include "dnn/ops/reshape.h"

namespace relite {

using Mode = Elemwise::Mode;

int NodeBuilder::Rank(ValueId value) const {
  if (!graph_.type(value).ranked) Unsupported("an input whose rank is not known at load time");
  return graph_.type(value).rank();
}

void NodeBuilder::NeedFloat(ValueId value) const {
  if (!IsFloat(dtype(value))) Unsupported("an input of type ", dtype(value));
}

ValueId NodeBuilder::Add(const Op& op, const std::vector<ValueId>& inputs) {
  return AddNode(op, inputs).front();
}

std::vector<ValueId> NodeBuilder::AddNode(const Op& op, const std::vector<ValueId>& inputs) {
  return graph_.AddNode(op, inputs, name_);
}

ValueId NodeBuilder::ScalarLike(ValueId like, double value) {
  const Tensor scalar = Tensor::FromBytes({DType::kF64, {}}, std::as_bytes(std::span(&value, 1)));
  return CastTo(dtype(like), Constant(scalar));
}

ValueId NodeBuilder::Apply(Mode mode, const std::vector<ValueId>& inputs) {
  return Add(Elemwise{mode}, inputs);
}

ValueId NodeBuilder::Activate(const Activation& activation, ValueId x) {
  if (!activation) return x;
  if (activation.kind != Activation::Kind::kRelu) NeedFloat(x);
  return Add(Elemwise{.activation = activation}, {x});
}

ValueId NodeBuilder::CastTo(DType to, ValueId x) { return dtype(x) == to ? x : Add(Cast{to}, {x}); }

ValueId NodeBuilder::ReshapeTo(const Dims& shape, ValueId x) {
  const std::vector<ValueId> inputs = {x, IntVector(shape)};
  const Tensor tensor = constant(x);
  if (!tensor) return Add(Reshape{}, inputs);
  return Constant(tensor.Reshaped(Reshape{}.Infer(graph_.OperandsOf(inputs)).shape));
}

ValueId NodeBuilder::IsNan(ValueId x) { return Apply(Mode::kNot, {Apply(Mode::kEqual, {x, x})}); }

ValueId NodeBuilder::IsInfinite(ValueId x) {
  NeedFloat(x);
  return Apply(Mode::kEqual,
               {Apply(Mode::kAbs, {x}), ScalarLike(x, std::numeric_limits<double>::infinity())});
}

ValueId NodeBuilder::Sign(ValueId x) {
  const ValueId zero = ScalarLike(x, 0);
  // Zero and NaN stay as they are.
  const ValueId rest = Apply(Mode::kSelect, {Apply(Mode::kLess, {x, zero}), ScalarLike(x, -1), x});
  return Apply(Mode::kSelect, {Apply(Mode::kLess, {zero, x}), ScalarLike(x, 1), rest});
}

ValueId Named(Graph& graph, ValueId value, std::string_view name) {
  if (name.empty() || graph.values[value].name == name) return value;
  if (!graph.values[value].name.empty()) {
    const Tensor tensor = graph.constant(value);
    value = tensor ? graph.AddConstant(tensor) : graph.Add(Identity{}, {value}, std::string(name));
  }
  graph.values[value].name = name;
  return value;
}

ValueId AddPlaceholder(Graph& graph, const TensorType& type) {
  graph.values.push_back({{}, type});
  return static_cast<ValueId>(graph.values.size() - 1);
}

}  // namespace relite
