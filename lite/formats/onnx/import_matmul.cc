// Matrix products.
#include "dnn/ops/matmul.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/scatter.h"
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

void RequireRank(const Source& node, ValueId x, int rank, std::string_view what) {
  const TensorType type = node.type(x);
  Require(!type.ranked || type.rank() == rank, "expected ", what, ", got ", type);
}

// From opset 29 on, the left factor may have any rank but 0.
ValueId GemmProduct(Source& node) {
  const ValueId a = node.Input(0);
  const ValueId b = node.Input(1);
  if (node.opset() < 29) RequireRank(node, a, 2, "a matrix");
  RequireRank(node, b, 2, "a matrix");
  const MatMul multiply = {node.Flag("transA"), node.Flag("transB")};
  if (node.type(a).rank() != 1) return node.Add(multiply, {a, b});
  const ValueId column_or_row = node.Add(Unsqueeze{.axes = {multiply.transpose_a ? 1 : 0}}, {a});
  return node.Add(Squeeze{.axes = {0}}, {node.Add(multiply, {column_or_row, b})});
}

Outputs ImportGemm(Source& node) {
  const ValueId product = GemmProduct(node);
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

// Multiplies by every group and then picks, since picking first would copy a matrix for each row.
Outputs ImportGroupedMatMul(Source& node) {
  RequireRank(node, node.Input(0), 2, "a matrix");
  RequireRank(node, node.Input(1), 3, "a stack of matrices");
  RequireRank(node, node.Input(2), 2, "a matrix of indices");
  const ValueId by_group = node.Add(MatMul{.transpose_b = node.Int("transB").value_or(0) != 0},
                                    {node.Input(0), node.Input(1)});
  const ValueId groups = node.Input(2);
  const ValueId y = node.Add(GatherND{1}, {node.Add(Transpose{{1, 0, 2}}, {by_group}),
                                           node.Add(Unsqueeze{.axes = {2}}, {groups})});
  const ValueId bias = node.OptionalInput(3);
  if (bias == kNoValue) return {y};
  RequireRank(node, bias, 2, "a bias for each group");
  return {node.Apply(Elemwise::Mode::kAdd, {y, node.Add(Gather{}, {bias, groups})})};
}

Outputs ImportDet(Source& node) { return {node.Add(Determinant{}, node.Inputs())}; }

const Importers kFamily = {
    {"Det", ImportDet},
    {"Gemm", ImportGemm},
    {"GroupedMatMul", ImportGroupedMatMul},
    {"MatMul", ImportMatMul},
};

}  // namespace
}  // namespace relite::onnx
