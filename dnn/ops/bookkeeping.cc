#include "dnn/ops/bookkeeping.h"

#include <cmath>
#include <utility>

#include "dnn/ops/checks.h"

namespace relite {
namespace {

const RegisterOps<AddUpdate, Checksum, CheckNonFinite, MaxDifference, PackTensors, Sleep> kOps;

thread_local States* current_states = nullptr;

}  // namespace

StateScope::StateScope(States& states) : outer_(std::exchange(current_states, &states)) {}

StateScope::~StateScope() { current_states = outer_; }

States* StateScope::Current() { return current_states; }

TensorType Assert::Infer(Operands inputs) const {
  Require(inputs[1].dtype == DType::kBool && MayEqual(inputs[1].count(), 1),
          "the condition must be one bool, got ", inputs[1].type());
  return inputs[0];
}

TensorType AddUpdate::Infer(Operands inputs) const {
  const TensorType y = {CommonDType(inputs), BroadcastShapes(inputs[0].shape, inputs[1].shape)};
  Require(MayEqual(y, inputs[0].type()), "the delta ", inputs[1].type(), " does not broadcast to ",
          inputs[0].type());
  for (const float factor : {alpha, beta, bias}) {
    Require(IsFloat(y.dtype) || std::abs(factor) < 0x1p63f, factor, " does not fit an integer");
  }
  return inputs[0];
}

std::vector<TensorType> CheckNonFinite::Infer(Operands inputs) const {
  std::vector<TensorType> outputs;
  for (const Operand& input : inputs) {
    Require(input.present, "no input can be left out");
    RequireFloat(input.dtype);
    outputs.push_back(input.type());
  }
  outputs.push_back({DType::kI32, {1}});
  return outputs;
}

TensorType MaxDifference::Infer(Operands inputs) const {
  Require(MayEqual(inputs[0].type(), inputs[1].type()), "expected two tensors alike, got ", inputs);
  return InferUnranked(inputs);
}

TensorType PackTensors::Infer(Operands inputs) const {
  const DType dtype = CommonDType(inputs, 1);
  const int64_t parts = inputs.size() - 1;
  Require(MayEqual(inputs[0].count(), 2 * parts) && std::ranges::all_of(inputs, &Operand::present),
          "expected two bounds for each part, got ", inputs);
  if (!inputs[0].value) return InferUnranked(inputs);
  const std::vector<int64_t> bounds = inputs[0].value.ToInts();
  Require(bounds.front() >= 0 && std::ranges::is_sorted(bounds), "the bounds ", Join(bounds),
          " must ascend from 0 or more");
  for (int64_t i = 0; i < parts; ++i) {
    const int64_t room = bounds[2 * i + 1] - bounds[2 * i];
    Require(MayEqual(inputs[1 + i].count(), room), "part ", i, " is ", inputs[1 + i].type(),
            ", but its bounds are ", room, " apart");
  }
  return {dtype, {bounds.back()}};
}

TensorType Sleep::Infer(Operands inputs) const {
  constexpr float kDay = 86400;
  Require(0 <= seconds && seconds <= kDay, "cannot sleep for ", seconds, " seconds");
  return inputs[0];
}

}  // namespace relite
