// The one graph form that both file formats load into.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "dnn/core/op.h"

namespace relite {

// An index into Graph::values. Rewrites never change what a value means, so an id is also valid
// in every graph derived from the one that made it.
using ValueId = int32_t;
inline constexpr ValueId kNoValue = -1;  // An optional input that is left out.

// Results of up to this many elements, such as sizes, cost less to keep than to compute again.
inline constexpr int64_t kSmallCount = 64;

struct Value {
  std::string name;  // Empty unless the file names it.
  TensorType type;   // What holds for every accepted input shape.
  Tensor constant;
};

struct Node {
  Op op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::string name;

  ValueId input(size_t index) const { return index < inputs.size() ? inputs[index] : kNoValue; }
  // For messages: `Conv "layer1"`.
  std::string Label() const;
};

// An input or output of the whole graph.
struct Port {
  std::string name;
  ValueId value = kNoValue;
  // What the file states. An input accepts whatever its value's type does, which can be more: a
  // MegEngine file records the shape that it was dumped with, and runs at others.
  TensorType declared;
};

struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;  // Producers come before their readers.
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  const TensorType& type(ValueId id) const { return values[id].type; }
  // No tensor for kNoValue, or if the value is not a constant.
  Tensor constant(ValueId id) const { return id == kNoValue ? Tensor() : values[id].constant; }
  std::vector<Operand> OperandsOf(const std::vector<ValueId>& ids) const;

  ValueId AddInput(const std::string& name, const TensorType& accepted, const TensorType& declared);
  ValueId AddConstant(const Tensor& tensor);
  // Infers the outputs' types, and throws if the inputs do not suit the operator. Small results
  // of constants come back as constants, so that the sizes which a file computes are known early.
  std::vector<ValueId> AddNode(const Op& op, std::vector<ValueId> node_inputs,
                               std::string name = {});
  // The same for an operator with one output.
  ValueId Add(const Op& op, std::vector<ValueId> node_inputs, std::string name = {}) {
    return AddNode(op, std::move(node_inputs), std::move(name)).front();
  }
  void AddOutput(const std::string& name, ValueId value, const TensorType& declared);
  void AddOutput(const std::string& name, ValueId value) { AddOutput(name, value, type(value)); }
};

std::vector<ValueId> ValuesOf(const std::vector<Port>& ports);

// Marks the nodes that `wanted` depends on. Constants need no producer.
std::vector<bool> NeededNodes(const Graph& graph, const std::vector<ValueId>& wanted);
// The same, where the values that need no producer are those that `is_given` accepts.
std::vector<bool> NeededNodes(const Graph& graph, const std::vector<ValueId>& wanted,
                              const std::function<bool(ValueId)>& is_given);

// Whether the operator's result follows from what is known about its inputs.
bool CanEvaluate(const Op& op, Operands inputs);

}  // namespace relite
