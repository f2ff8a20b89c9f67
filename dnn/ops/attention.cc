#include "dnn/ops/attention.h"

#include "dnn/ops/matmul.h"

namespace relite {
namespace {

const RegisterOps<Attention> kOps;

}  // namespace

Operand Attention::Key(Operands inputs) const {
  return MatMul{.transpose_b = key_is_transposed}.Right(inputs);
}

Dims Attention::ScoreShape(Operands inputs) const {
  Dims shape = MatMul{.transpose_b = !key_is_transposed}.Infer(Operands(inputs.data(), 2)).shape;
  for (const int input : {kBias, kMask}) {
    if (inputs.has(input)) shape = BroadcastShapes(shape, inputs[input].shape);
  }
  Dims values = inputs[kValue].shape;
  const int rank = values.size();
  Require(rank >= 2 && MayEqual(values[rank - 2], shape.back()), "cannot weigh ",
          inputs[kValue].type(), " by ", TensorType{inputs[kQuery].dtype, shape});
  values[rank - 2] = values[rank - 1] = 1;
  return BroadcastShapes(shape, values);
}

TensorType Attention::Infer(Operands inputs) const {
  const DType dtype = inputs[kQuery].dtype;
  RequireFloat(dtype);
  for (int i = 0; i < inputs.size(); ++i) {
    Require(!inputs.has(i) || inputs[i].dtype == (i == kMask ? DType::kBool : dtype),
            "the mask must be bool and the other inputs of one type, got ", inputs);
  }
  for (const int factor : {kFirstFactor, kSecondFactor}) {
    if (!inputs.has(factor)) continue;
    Require(MayEqual(inputs[factor].count(), 1), "expected a factor of one element, got ",
            inputs[factor].type());
  }
  Dims shape = ScoreShape(inputs);
  shape.back() = inputs[kValue].shape.back();
  return {dtype, shape};
}

double Attention::Flops(Operands inputs, Operands) const {
  const auto depths = inputs[kQuery].shape.back() + inputs[kValue].shape.back();
  return 2.0 * ElementCount(ScoreShape(inputs)) * depths;
}

}  // namespace relite
