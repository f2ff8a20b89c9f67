// Matrix products.
#include "dnn/ops/matmul.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/formats/onnx/expansions.h"

namespace relite::onnx {
namespace {

ValueId EntriesFrom(Source& node, ValueId vector, ValueId first) {
  return node.Add(Slice{}, {vector, first, node.IntVector({kMaxRank})});
}

// Gives x a new axis if it turns out to be a vector.
ValueId AsMatrices(Source& node, ValueId x, int64_t new_axis) {
  const ValueId spare_axes =
      node.Apply(Elemwise::Mode::kSub, {RankOf(node, x), node.IntVector({1})});
  const AxesOperand axes =
      AxesOperand::Of(node, EntriesFrom(node, node.IntVector({new_axis}), spare_axes));
  return node.type(x).rank() >= 2 ? x : axes.Apply(node, Unsqueeze{}, x);
}

ValueId MultiplyUnranked(Source& node, ValueId a, ValueId b) {
  const ValueId product = node.Add(MatMul{}, {AsMatrices(node, a, 0), AsMatrices(node, b, 1)});
  // For a vector, these are empty.
  const ValueId rows = ExtentsOf(node, a, -2, -1);
  const ValueId columns = EntriesFrom(node, ExtentsOf(node, b, 1), node.IntVector({-1}));
  const ValueId shape = node.Add(Concat{}, {ExtentsOf(node, product, 0, -2), rows, columns});
  return node.Add(Reshape{}, {product, shape});
}

// A vector is a row on the left and a column on the right, and that axis leaves the product.
Outputs ImportMatMul(Source& node) {
  ValueId a = node.Input(0);
  ValueId b = node.Input(1);
  if (!node.type(a).ranked || !node.type(b).ranked) return {MultiplyUnranked(node, a, b)};
  Dims added;
  if (node.type(a).rank() == 1) {
    a = node.Add(Unsqueeze{.axes = {0}}, {a});
    added.push_back(-2);
  }
  if (node.type(b).rank() == 1) {
    b = node.Add(Unsqueeze{.axes = {1}}, {b});
    added.push_back(-1);
  }
  const ValueId product = node.Add(MatMul{}, {a, b});
  return {added.empty() ? product : node.Add(Squeeze{.axes = added}, {product})};
}

Outputs ImportGemm(Source& node) {
  for (const int input : {0, 1}) {
    const TensorType factor = node.type(node.Input(input));
    Require(!factor.ranked || factor.rank() == 2, "expected a matrix, got ", factor);
  }
  const MatMul multiply = {node.Flag("transA"), node.Flag("transB")};
  const ValueId product = node.Add(multiply, {node.Input(0), node.Input(1)});
  const ValueId addend = node.OptionalInput(2);
  const float alpha = node.Float("alpha").value_or(1);
  const float beta = node.Float("beta").value_or(1);
  // Integers stay exact unless a coefficient is a fraction, and are then rounded only once.
  const bool suits = SuitsTypeOf(node, product, alpha) && SuitsTypeOf(node, product, beta);
  const auto term = [&](ValueId x, float factor) {
    return Scaled(node, suits ? x : Widened(node, x), factor);
  };
  ValueId y = term(product, alpha);
  if (addend != kNoValue && beta != 0)
    y = node.Apply(Elemwise::Mode::kAdd, {y, term(addend, beta)});
  return {node.CastTo(node.dtype(product), y)};
}

Outputs ImportDet(Source& node) { return {node.Add(Determinant{}, node.Inputs())}; }

const Importers kFamily = {
    {"Det", ImportDet},
    {"Gemm", ImportGemm},
    {"MatMul", ImportMatMul},
};

}  // namespace
}  // namespace relite::onnx
