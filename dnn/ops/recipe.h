// Defines an operator by others. Such an operator has `Recipe Expand(Operands) const`, which serves
// its reference, its CPU algorithm, and the importers that put its steps into a graph.
#pragma once

#include <utility>

#include "dnn/ops/elemwise.h"
#include "dnn/ops/reshape.h"

namespace relite {

// Values are numbered as they are made. The first ones are the operator's inputs.
class Recipe {
 public:
  using Id = int;
  static constexpr Id kAbsent = -1;

  struct Step {
    Op op;
    std::vector<Id> inputs, outputs;
  };

  explicit Recipe(Operands inputs) {
    for (const Operand& input : inputs)
      values.push_back(input.present ? Operand::Of(input.type()) : input);
  }

  Id Constant(const Tensor& tensor) { return Push(Operand::Of(tensor)); }
  Id Ints(const Dims& numbers) { return Constant(Tensor::FromInts(numbers)); }

  std::vector<Id> AddStep(const Op& op, const std::vector<Id>& inputs) {
    std::vector<Id> outputs;
    for (const TensorType& type : op.Infer(OperandsOf(inputs)))
      outputs.push_back(Push(Operand::Of(type)));
    steps.push_back({op, inputs, outputs});
    return outputs;
  }
  Id Add(const Op& op, const std::vector<Id>& inputs) { return AddStep(op, inputs).front(); }
  Id Apply(Elemwise::Mode mode, const std::vector<Id>& inputs) {
    return Add(Elemwise{mode}, inputs);
  }
  Id Activate(const Activation& activation, Id x) {
    return activation ? Add(Elemwise{.activation = activation}, {x}) : x;
  }
  Id ReshapeTo(const Dims& shape, Id x) { return Add(Reshape{}, {x, Ints(shape)}); }

  std::vector<Operand> OperandsOf(const std::vector<Id>& ids) const {
    std::vector<Operand> operands(ids.size(), Operand::Absent());
    for (size_t i = 0; i < ids.size(); ++i) {
      if (ids[i] != kAbsent) operands[i] = values[ids[i]];
    }
    return operands;
  }
  std::vector<TensorType> ResultTypes() const {
    const std::vector<Operand> operands = OperandsOf(results);
    return {operands.begin(), operands.end()};
  }

  std::vector<Operand> values;  // Only constants have their elements.
  std::vector<Step> steps;
  std::vector<Id> results;

 private:
  Id Push(const Operand& value) {
    values.push_back(value);
    return static_cast<Id>(values.size() - 1);
  }
};

}  // namespace relite
