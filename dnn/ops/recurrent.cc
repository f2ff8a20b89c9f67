#include "dnn/ops/recurrent.h"

#include "dnn/ops/checks.h"

namespace relite {
namespace {

const RegisterOps<Recurrent, LinearAttention> kOps;

void Expect(Operands inputs, int index, std::string_view what, const TensorType& type) {
  if (!inputs.has(index)) return;
  Require(MayEqual(inputs[index].type(), type), "expected ", what, " of ", type, ", got ",
          inputs[index].type());
}

// The same for an input whose last extent may also be 1.
void ExpectOrShared(Operands inputs, int index, std::string_view what, TensorType type) {
  if (inputs.has(index) && inputs[index].rank() > 0 && inputs[index].shape.back() == 1) {
    type.shape.back() = 1;
  }
  Expect(inputs, index, what, type);
}

int64_t Times(int64_t count, int64_t extent) {
  return extent == kUnknown ? kUnknown : CheckedMul(count, extent);
}

}  // namespace

std::vector<TensorType> Recurrent::InferUnranked(Operands inputs) const {
  const DType dtype = inputs[kProjected].dtype;
  RequireFloat(dtype);
  std::vector<TensorType> outputs(cell == Cell::kLstm ? 3 : 2, {dtype, Dims::Filled(2, kUnknown)});
  outputs[0].shape.push_back(kUnknown);
  return outputs;
}

std::vector<TensorType> Recurrent::Infer(Operands inputs) const {
  const Operand& x = inputs[kProjected];
  Require(x.rank() == 3 && inputs[kWeights].rank() == 2,
          "expected an input of rank 3 and weights of rank 2, got ", inputs);
  Require(clip >= 0, "clip cannot be ", clip);
  Require(cell == Cell::kLstm || !(inputs.has(kInitialCell) || inputs.has(kPeepholes)),
          "only LSTM has a cell state and peepholes");
  Require((cell == Cell::kGru && linear_before_reset) || !inputs.has(kResetBias),
          "only GRU with linear_before_reset has a bias that is reset");
  const int64_t steps = x.shape[0];
  const int64_t batch = x.shape[1];
  const int64_t units = inputs[kWeights].shape[1];
  const int64_t width = Times(GateCount(), units);
  const TensorType state = {x.dtype, {batch, units}};
  Expect(inputs, kWeights, "recurrent weights", {x.dtype, {width, units}});
  Expect(inputs, kProjected, "a projected input", {x.dtype, {steps, batch, width}});
  Expect(inputs, kInitialHidden, "a hidden state", state);
  Expect(inputs, kInitialCell, "a cell state", state);
  Expect(inputs, kPeepholes, "peepholes", {x.dtype, {Times(3, units)}});
  Expect(inputs, kResetBias, "a bias", {x.dtype, {units}});
  if (inputs.has(kLengths)) {
    const DType dtype = inputs[kLengths].dtype;
    Expect(inputs, kLengths, "lengths", {IsInteger(dtype) ? dtype : DType::kI32, {batch}});
  }
  std::vector<TensorType> outputs(InferUnranked(inputs).size(), state);
  outputs[0].shape = {steps, batch, units};
  return outputs;
}

double Recurrent::Flops(Operands inputs, Operands) const {
  return 2.0 * inputs[kProjected].count() * inputs[kWeights].shape[1];
}

std::vector<TensorType> LinearAttention::InferUnranked(Operands inputs) const {
  const Dims shape = Dims::Filled(4, kUnknown);
  const DType dtype = inputs[kQuery].dtype;
  const DType state_dtype = inputs.has(kState) ? inputs[kState].dtype : dtype;
  RequireFloat(dtype);
  RequireFloat(state_dtype);
  return {{dtype, shape}, {state_dtype, shape}};
}

std::vector<TensorType> LinearAttention::Infer(Operands inputs) const {
  const Operand& query = inputs[kQuery];
  const Operand& value = inputs[kValue];
  Require(query.rank() == 4 && value.rank() == 4, "expected inputs of rank 4, got ", inputs);
  const int64_t batch = query.shape[0];
  const int64_t steps = query.shape[1];
  const int64_t query_heads = query.shape[2];
  const int64_t heads = value.shape[2];
  Require(heads == kUnknown || query_heads == kUnknown || (heads > 0 && query_heads % heads == 0),
          query_heads, " query heads do not divide among ", heads);

  std::vector<TensorType> outputs = InferUnranked(inputs);
  outputs[0].shape = {batch, steps, query_heads, value.shape[3]};
  outputs[1].shape = {batch, heads, query.shape[3], value.shape[3]};
  const TensorType key = {query.dtype, {batch, steps, heads, query.shape[3]}};
  Expect(inputs, kKey, "a key", key);
  Expect(inputs, kValue, "a value", {query.dtype, {batch, steps, heads, value.shape[3]}});
  Expect(inputs, kState, "a state", outputs[1]);
  ExpectOrShared(inputs, kDecay, "a decay", key);
  ExpectOrShared(inputs, kRate, "a rate", {query.dtype, {batch, steps, heads}});
  return outputs;
}

}  // namespace relite
