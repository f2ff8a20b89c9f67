#include "dnn/ops/recurrent_layers.h"

#include "dnn/ops/matmul.h"
#include "dnn/ops/recurrent.h"
#include "dnn/ops/slice.h"

namespace relite {
namespace {

const RegisterOps<RecurrentCell, RecurrentLayers> kOps;

using Id = Recipe::Id;
using Mode = Elemwise::Mode;

constexpr Activation kSigmoid = {Activation::Kind::kSigmoid};
constexpr Activation kTanh = {Activation::Kind::kTanh};
// Each layer adds steps, so a file must not be free to ask for billions.
constexpr int64_t kMostLayers = 256;

int64_t GateCount(CellKind cell) { return cell == CellKind::kLstm ? 4 : 1; }

void Expect(Operands inputs, int index, std::string_view what, const Dims& shape) {
  if (!inputs.has(index)) return;
  const TensorType expected = {inputs[0].dtype, shape};
  Require(MayEqual(inputs[index].type(), expected), "expected ", what, " of ", expected, ", got ",
          inputs[index].type());
}

Recurrent StepsOf(CellKind cell, bool reverse) {
  Recurrent steps = {.reverse = reverse};
  if (cell == CellKind::kLstm) steps.cell = Recurrent::Cell::kLstm;
  if (cell == CellKind::kRelu) steps.candidate = {GateFunction::Kind::kRelu};
  if (cell == CellKind::kIdentity) steps.candidate = {GateFunction::Kind::kAffine, 1, 0};
  return steps;
}

// The first layer's number of input features, which follows from the number of weights.
int64_t FeatureCount(const RecurrentLayers& op, Operands inputs) {
  const int64_t count = inputs[RecurrentLayers::kWeights].count();
  const int64_t stated = inputs[RecurrentLayers::kX].shape[2];
  const int64_t directions = op.bidirectional ? 2 : 1;
  const int64_t rows = CheckedMul(op.units, directions * GateCount(op.cell));
  const int64_t upper_inputs = CheckedMul(op.units, directions * (op.layers - 1));
  const int64_t states = CheckedMul(CheckedAdd(op.units, op.bias ? 2 : 0), op.layers);
  const int64_t features = count / rows - CheckedAdd(upper_inputs, states);
  Require(count % rows == 0 && features > 0 && MayEqual(stated, features), count,
          " weights do not suit ", op.layers, " layers of ", op.units, " units on ",
          inputs[RecurrentLayers::kX].type());
  return features;
}

// Takes one matrix after the other from the flat weights, with its gates in Recurrent's order.
class WeightReader {
 public:
  WeightReader(const RecurrentLayers& op, Recipe& recipe)
      : op_(op), recipe_(recipe), flat_(recipe.ReshapeTo({-1}, RecurrentLayers::kWeights)) {}

  Id Next(int64_t columns) {
    const int64_t gates = GateCount(op_.cell);
    const int64_t begin = std::exchange(taken_, taken_ + gates * op_.units * columns);
    Id matrix = recipe_.Add(Slice{}, {flat_, recipe_.Ints({begin}), recipe_.Ints({taken_})});
    if (op_.cell == CellKind::kLstm) {
      const Id by_gate = recipe_.ReshapeTo({gates, -1}, matrix);
      matrix = recipe_.Add(Gather{}, {by_gate, recipe_.Ints({0, 3, 1, 2})});
    }
    return recipe_.ReshapeTo({-1, columns}, matrix);
  }

 private:
  const RecurrentLayers& op_;
  Recipe& recipe_;
  Id flat_;
  int64_t taken_ = 0;
};

std::vector<Id> Unstack(Recipe& recipe, Operands inputs, int input, int64_t count) {
  std::vector<Id> parts(count, Recipe::kAbsent);
  if (!inputs.has(input)) return parts;
  parts = recipe.AddStep(Split{0, count}, {input});
  for (Id& part : parts) part = recipe.Add(Squeeze{.axes = {0}}, {part});
  return parts;
}

Id Joined(Recipe& recipe, int64_t axis, const std::vector<Id>& parts) {
  return parts.size() == 1 ? parts[0] : recipe.Add(Concat{axis}, parts);
}

}  // namespace

std::vector<TensorType> RecurrentCell::InferUnranked(Operands inputs) const {
  return std::vector(cell == CellKind::kLstm ? 3 : 1, TensorType::Unranked(inputs[kX].dtype));
}

Recipe RecurrentCell::Expand(Operands inputs) const {
  RequireFloat(CommonDType(inputs));
  Require(inputs.has(kCell) == (cell == CellKind::kLstm), "LSTM, and no other, has a cell state");
  Require(inputs[kX].rank() == 2 && inputs[kStateWeights].rank() == 2,
          "expected an input and weights of rank 2, got ", inputs);
  const int64_t units = inputs[kStateWeights].shape[1];
  const int64_t width = ElementCount({GateCount(cell), units});
  const Dims state = {inputs[kX].shape[0], units};
  Expect(inputs, kInputWeights, "input weights", {width, inputs[kX].shape[1]});
  Expect(inputs, kStateWeights, "state weights", {width, units});
  Expect(inputs, kHidden, "a hidden state", state);
  Expect(inputs, kCell, "a cell state", state);

  Recipe recipe(inputs);
  const auto add = [&](Id a, Id b) { return recipe.Apply(Mode::kAdd, {a, b}); };
  const Id of_input = recipe.Add(MatMul{.transpose_b = true}, {kX, kInputWeights});
  const Id of_state = recipe.Add(MatMul{.transpose_b = true}, {kHidden, kStateWeights});
  // Float16 needs MegEngine's order. In the other, each bias fuses with its product.
  const Id gates = inputs[kX].dtype == DType::kF16
                       ? add(add(add(of_input, of_state), kInputBias), kStateBias)
                       : add(add(of_input, kInputBias), add(of_state, kStateBias));
  Require(MayEqual(recipe.values[gates].type(), {inputs[kX].dtype, {state[0], width}}),
          "the biases do not broadcast to the gates, in ", inputs);
  if (cell != CellKind::kLstm) {
    const Activation relu = {Activation::Kind::kRelu};
    const Activation bounded = cell == CellKind::kTanh ? kTanh : Activation{};
    recipe.results = {recipe.Activate(cell == CellKind::kRelu ? relu : bounded, gates)};
    return recipe;
  }
  const std::vector<Id> parts = recipe.AddStep(Split{1, 4}, {gates});
  const Id kept = recipe.Apply(
      Mode::kMulAdd4, {recipe.Activate(kSigmoid, parts[1]), kCell,
                       recipe.Activate(kSigmoid, parts[0]), recipe.Activate(kTanh, parts[2])});
  const Id hidden =
      recipe.Apply(Mode::kMul, {recipe.Activate(kSigmoid, parts[3]), recipe.Activate(kTanh, kept)});
  recipe.results = {hidden, kept, gates};
  return recipe;
}

double RecurrentCell::Flops(Operands inputs, Operands) const {
  return 2.0 * inputs[kX].shape[0] *
         (inputs[kInputWeights].count() + inputs[kStateWeights].count());
}

std::vector<TensorType> RecurrentLayers::InferUnranked(Operands inputs) const {
  return std::vector(cell == CellKind::kLstm ? 3 : 2, TensorType::Unranked(inputs[kX].dtype));
}

std::vector<TensorType> RecurrentLayers::Infer(Operands inputs) const {
  if (inputs[kWeights].is_known()) return Expand(inputs).ResultTypes();
  return std::vector(InferUnranked(inputs).size(),
                     TensorType{inputs[kX].dtype, Dims::Filled(3, kUnknown)});
}

Recipe RecurrentLayers::Expand(Operands inputs) const {
  RequireFloat(CommonDType(inputs));
  Require(units > 0 && 0 < layers && layers <= kMostLayers, "there cannot be ", layers,
          " layers of ", units, " units");
  Require(cell == CellKind::kLstm || !inputs.has(kCell), "only LSTM has a cell state");
  Require(inputs[kX].rank() == 3, "expected an input of rank 3, got ", inputs[kX].type());
  const int64_t directions = bidirectional ? 2 : 1;
  const Dims states = {layers * directions, inputs[kX].shape[1], units};
  Expect(inputs, kHidden, "hidden states", states);
  Expect(inputs, kCell, "cell states", states);
  int64_t features = FeatureCount(*this, inputs);

  Recipe recipe(inputs);
  WeightReader weights(*this, recipe);
  const std::vector<Id> hiddens = Unstack(recipe, inputs, kHidden, states[0]);
  const std::vector<Id> cells = Unstack(recipe, inputs, kCell, states[0]);
  std::vector<std::vector<Id>> last_states(cell == CellKind::kLstm ? 2 : 1);
  Id x = kX;
  for (int64_t layer = 0; layer < layers; ++layer) {
    std::vector<Id> sequences;
    for (int64_t direction = 0; direction < directions; ++direction) {
      std::vector<Id> factors = {x, weights.Next(features)};
      const Id state_weights = weights.Next(units);
      if (bias) {
        const Id sum = recipe.Apply(Mode::kAdd, {weights.Next(1), weights.Next(1)});
        factors.push_back(recipe.ReshapeTo({-1}, sum));
      }
      const int64_t index = layer * directions + direction;
      const std::vector<Id> outputs =
          recipe.AddStep(StepsOf(cell, direction == 1),
                         {recipe.Add(MatMul{.transpose_b = true}, factors), state_weights,
                          Recipe::kAbsent, hiddens[index], cells[index]});
      sequences.push_back(outputs[0]);
      for (size_t i = 0; i < last_states.size(); ++i)
        last_states[i].push_back(recipe.Add(Unsqueeze{.axes = {0}}, {outputs[i + 1]}));
    }
    x = Joined(recipe, 2, sequences);
    features = directions * units;
  }
  recipe.results = {x};
  for (const std::vector<Id>& parts : last_states)
    recipe.results.push_back(Joined(recipe, 0, parts));
  return recipe;
}

double RecurrentLayers::Flops(Operands inputs, Operands) const {
  return 2.0 * inputs[kX].shape[0] * inputs[kX].shape[1] * inputs[kWeights].count();
}

}  // namespace relite
