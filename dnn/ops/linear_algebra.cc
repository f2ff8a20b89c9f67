#include "dnn/ops/linear_algebra.h"

#include "dnn/ops/matmul.h"
#include "dnn/ops/slice.h"

namespace relite {
namespace {

const RegisterOps<MatrixInverse, Svd, Cross> kOps;

Recipe::Id MoveAxis(Recipe& recipe, Recipe::Id x, int64_t from, int64_t to) {
  const int rank = recipe.values[x].rank();
  Dims order = RowMajorOrder(rank);
  int64_t* source = order.begin() + NormalizeAxis(from, rank);
  int64_t* target = order.begin() + NormalizeAxis(to, rank);
  if (source < target) {
    std::rotate(source, source + 1, target + 1);
  } else {
    std::rotate(target, source, source + 1);
  }
  return recipe.Add(Transpose{order}, {x});
}

}  // namespace

TensorType MatrixInverse::Infer(Operands inputs) const {
  Determinant{}.Infer(inputs);  // It takes the same matrices.
  return inputs[0];
}

std::vector<TensorType> Svd::InferUnranked(Operands inputs) const {
  return std::vector(vectors ? 3 : 1, TensorType::Unranked(inputs[0].dtype));
}

std::vector<TensorType> Svd::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  RequireFloat(x.dtype);
  const int rows = x.rank() - 2;
  Require(rows >= 0 && x.shape[rows] != 0 && x.shape.back() != 0,
          "expected matrices that are not empty, got ", x.type());
  static_assert(kUnknown < 0, "an unknown extent must win the minimum");
  const int64_t count = std::min(x.shape[rows], x.shape.back());
  TensorType values = {x.dtype, x.shape.Sub(0, rows)};
  values.shape.push_back(count);
  if (!vectors) return {values};
  TensorType u = x;
  TensorType v = x;
  u.shape.back() = full_matrices ? x.shape[rows] : count;
  v.shape[rows] = full_matrices ? x.shape.back() : count;
  return {u, values, v};
}

TensorType Cross::Infer(Operands inputs) const { return Expand(inputs).ResultTypes().front(); }

Recipe Cross::Expand(Operands inputs) const {
  using Mode = Elemwise::Mode;
  Recipe recipe(inputs);
  const Recipe::Id a = MoveAxis(recipe, 0, axis_a, -1);
  const Recipe::Id b = MoveAxis(recipe, 1, axis_b, -1);
  Require(MayEqual(recipe.values[a].shape.back(), 3) && MayEqual(recipe.values[b].shape.back(), 3),
          "expected vectors of 3 elements, got ", inputs);
  const auto product = [&](Recipe::Id first, Recipe::Id second) {
    return recipe.Apply(Mode::kMul, {recipe.Add(Gather{-1}, {first, recipe.Ints({1, 2, 0})}),
                                     recipe.Add(Gather{-1}, {second, recipe.Ints({2, 0, 1})})});
  };
  const Recipe::Id y = recipe.Apply(Mode::kSub, {product(a, b), product(b, a)});
  recipe.results = {MoveAxis(recipe, y, -1, output_axis)};
  return recipe;
}

}  // namespace relite
