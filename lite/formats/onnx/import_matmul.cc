// Matrix products.
#include "dnn/ops/matmul.h"
#include "dnn/ops/reshape.h"
#include "lite/formats/onnx/source.h"

namespace relite::onnx {
namespace {

// A vector is a row on the left and a column on the right, and that axis leaves the product.
Outputs ImportMatMul(Source& node) {
  ValueId a = node.Input(0);
  ValueId b = node.Input(1);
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

ValueId Scale(Source& node, ValueId x, float factor) {
  if (factor == 1) return x;
  if (!IsFloat(node.dtype(x))) Unsupported("alpha or beta on integers");
  return node.Apply(Elemwise::Mode::kMul, {x, node.ScalarLike(x, factor)});
}

Outputs ImportGemm(Source& node) {
  const MatMul multiply = {node.Flag("transA"), node.Flag("transB")};
  const ValueId product = node.Add(multiply, {node.Input(0), node.Input(1)});
  const ValueId scaled = Scale(node, product, node.Float("alpha").value_or(1));
  const ValueId addend = node.OptionalInput(2);
  const float beta = node.Float("beta").value_or(1);
  if (addend == kNoValue || beta == 0) return {scaled};
  return {node.Apply(Elemwise::Mode::kAdd, {scaled, Scale(node, addend, beta)})};
}

const Importers kFamily = {
    {"Gemm", ImportGemm},
    {"MatMul", ImportMatMul},
};

}  // namespace
}  // namespace relite::onnx
