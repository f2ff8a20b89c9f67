#include "dnn/ops/matmul.h"

namespace relite {
namespace {

const RegisterOps<MatMul, Determinant> kOps;

Operand Oriented(Operand factor, bool transposed) {
  Require(factor.rank() >= 2, "a factor must have rank 2 or more, got ", factor.type());
  if (transposed) {
    const int last = factor.rank() - 1;
    std::swap(factor.shape[last - 1], factor.shape[last]);
    std::swap(factor.strides[last - 1], factor.strides[last]);
  }
  return factor;
}

}  // namespace

Operand MatMul::Left(Operands inputs) const { return Oriented(inputs[0], transpose_a); }
Operand MatMul::Right(Operands inputs) const { return Oriented(inputs[1], transpose_b); }

TensorType MatMul::Infer(Operands inputs) const {
  const DType dtype = CommonDType(inputs);
  Require(dtype != DType::kBool, "cannot multiply matrices of bool");
  const Dims a = Left(inputs).shape;
  const Dims b = Right(inputs).shape;
  Require(MayEqual(a.back(), b[b.size() - 2]), "cannot multiply ", TensorType{dtype, a}, " by ",
          TensorType{dtype, b});
  Dims shape = BroadcastShapes(a.Sub(0, a.size() - 2), b.Sub(0, b.size() - 2));
  shape.push_back(a[a.size() - 2]);
  shape.push_back(b.back());
  return InferEpilogue(inputs, {dtype, shape}, b.back(), activation);
}

TensorType Determinant::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  RequireFloat(x.dtype);
  Require(x.rank() >= 2 && MayEqual(x.shape[x.rank() - 2], x.shape.back()),
          "expected square matrices, got ", x.type());
  return {x.dtype, x.shape.Sub(0, x.rank() - 2)};
}

double MatMul::Flops(Operands inputs, Operands outputs) const {
  return 2.0 * outputs[0].count() * Left(inputs).shape.back();
}

}  // namespace relite
