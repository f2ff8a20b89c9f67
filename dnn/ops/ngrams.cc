#include "dnn/ops/ngrams.h"

namespace relite {
namespace {

const RegisterOps<CountNgrams> kOps;

}  // namespace

TensorType CountNgrams::Infer(Operands inputs) const {
  for (const Operand& input : inputs) {
    Require(IsInteger(input.dtype), "the inputs must be integers, got ", inputs);
  }
  const Operand& pool = inputs[1];
  Require(inputs[0].rank() >= 1 && pool.rank() == 2 && pool.shape[1] != 0 &&
              inputs[2].rank() == 1 && MayEqual(pool.shape[0], inputs[2].shape[0]),
          "expected rows of tokens, a matrix of n-grams and a column for each, got ", inputs);
  Require(columns >= 0 && most_skipped >= 0, "columns and most_skipped cannot be negative");
  TensorType y = {DType::kF32, inputs[0].shape};
  y.shape.back() = columns;
  return y;
}

}  // namespace relite
