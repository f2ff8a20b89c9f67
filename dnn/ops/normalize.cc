#include "dnn/ops/normalize.h"

#include "dnn/ops/batch_norm_training.h"
#include "dnn/ops/checks.h"

namespace relite {
namespace {

const RegisterOps<LayerNorm, GroupNorm, LocalResponseNorm, BatchNormTraining> kOps;

TensorType InferNormalized(Operands inputs, const Dims& affine_shape, float epsilon) {
  const TensorType affine = {CommonDType(inputs), affine_shape};
  RequireFloat(affine.dtype);
  Require(epsilon >= 0, "epsilon cannot be ", epsilon);
  for (const int i : {1, 2}) {
    if (!inputs.has(i)) continue;
    Require(MayEqual(inputs[i].type(), affine), "expected a ", i == 1 ? "scale" : "bias", " of ",
            affine, ", got ", inputs[i].type());
  }
  return inputs[0];
}

}  // namespace

TensorType LayerNorm::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  return InferNormalized(inputs, x.shape.Sub(NormalizeAxis(axis, x.rank()), x.rank()), epsilon);
}

TensorType GroupNorm::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  Require(x.rank() >= 2, "expected an input of rank 2 or more, got ", x.type());
  const int64_t channels = x.shape[1];
  Require(groups == 0 || (groups > 0 && (channels == kUnknown || channels % groups == 0)),
          "the channels of ", x.type(), " do not divide into ", groups, " groups");
  return InferNormalized(inputs, {channels}, epsilon);
}

TensorType LocalResponseNorm::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  RequireFloat(x.dtype);
  Require(x.rank() >= 2, "expected an input of rank 2 or more, got ", x.type());
  Require(size > 0, "size cannot be ", size);
  return x;
}

Recipe BatchNormTraining::Expand(Operands inputs) const {
  using enum Elemwise::Mode;
  const DType wide = CommonDType(inputs, 1);
  RequireFloat(wide);
  RequireFloat(inputs[0].dtype);
  Require(epsilon >= 0, "epsilon cannot be ", epsilon);
  Recipe recipe(inputs);
  const auto cast = [&](Recipe::Id x, DType to) {
    return recipe.values[x].dtype == to ? x : recipe.Add(Cast{to}, {x});
  };
  const Reduce average = {Reduce::Mode::kMean, axes};
  const Recipe::Id x = cast(0, wide);
  const Recipe::Id mean = recipe.Add(average, {x});
  const Recipe::Id centred = recipe.Apply(kSub, {x, mean});
  const Recipe::Id variance = recipe.Add(average, {recipe.Apply(kMul, {centred, centred})});
  const Recipe::Id floor = cast(recipe.Constant(Tensor::FromFloats({}, {&epsilon, 1})), wide);
  const Recipe::Id deviation = recipe.Apply(kSqrt, {recipe.Apply(kAdd, {variance, floor})});
  const Recipe::Id factor = recipe.Apply(kReciprocal, {deviation});
  const Recipe::Id y = recipe.Apply(kMulAdd, {centred, recipe.Apply(kMul, {factor, 1}), 2});
  recipe.results = {cast(y, inputs[0].dtype), mean, factor};
  return recipe;
}

}  // namespace relite
