// Convolutions and matrix products of 8-bit codes.
#include "dnn/ops/quantize.h"
#include "dnn/ops/quantized.h"
#include "dnn/ops/reshape.h"
#include "lite/formats/onnx/source.h"
#include "lite/formats/onnx/windows.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

// See IntegerProduct.
struct ProductInputs {
  ValueId a;
  ValueId b;
  ValueId a_zero_point = kNoValue;
  ValueId b_zero_point = kNoValue;
  ValueId bias = kNoValue;
  ValueId multiplier = kNoValue;
  ValueId y_zero_point = kNoValue;

  std::vector<ValueId> List() const {
    return {a, b, a_zero_point, b_zero_point, bias, multiplier, y_zero_point};
  }
};

// a_scale * b_scale / y_scale, in float32 and in this order. Without y_scale, only the product.
ValueId Multiplier(Source& node, ValueId a_scale, ValueId b_scale, ValueId y_scale = kNoValue) {
  const auto widened = [&](ValueId scale) {
    node.NeedFloat(scale);
    return node.CastTo(DType::kF32, scale);
  };
  const ValueId product = node.Apply(Mode::kMul, {widened(a_scale), widened(b_scale)});
  return y_scale == kNoValue ? product : node.Apply(Mode::kDiv, {product, widened(y_scale)});
}

// A vector that belongs to the left factor, or to the result, has one entry per row.
ValueId PerRow(Source& node, ValueId parameter) {
  if (parameter == kNoValue || node.Rank(parameter) != 1) return parameter;
  return node.ReshapeTo({-1, 1}, parameter);
}

// A vector is a row on the left and a column on the right, and that axis leaves the product.
ValueId AddMatMul(Source& node, ProductInputs inputs) {
  Dims added;
  if (node.type(inputs.a).rank() == 1) {
    inputs.a = node.ReshapeTo({1, -1}, inputs.a);
    added.push_back(-2);
  }
  if (node.type(inputs.b).rank() == 1) {
    inputs.b = node.ReshapeTo({-1, 1}, inputs.b);
    added.push_back(-1);
  }
  inputs.a_zero_point = PerRow(node, inputs.a_zero_point);
  const ValueId product = node.Add(QuantizedMatMul{}, inputs.List());
  return added.empty() ? product : node.Add(Squeeze{.axes = added}, {product});
}

ValueId AddConv(Source& node, const ProductInputs& inputs) {
  CheckKernelShape(node, inputs.b);
  const QuantizedConv conv = {.window = WindowOf(node), .groups = node.Int("group").value_or(1)};
  return node.Add(conv, inputs.List());
}

ProductInputs IntegerInputs(Source& node) {
  return {node.Input(0), node.Input(1), node.OptionalInput(2), node.OptionalInput(3)};
}

// Each factor is followed by its scale and its zero point.
ProductInputs ScaledInputs(Source& node) {
  return {node.Input(0), node.Input(3), node.Input(2), node.Input(5)};
}

Outputs ImportMatMulInteger(Source& node) { return {AddMatMul(node, IntegerInputs(node))}; }
Outputs ImportConvInteger(Source& node) { return {AddConv(node, IntegerInputs(node))}; }

Outputs ImportQLinearMatMul(Source& node) {
  ProductInputs inputs = ScaledInputs(node);
  inputs.multiplier =
      Multiplier(node, PerRow(node, node.Input(1)), node.Input(4), PerRow(node, node.Input(6)));
  inputs.y_zero_point = PerRow(node, node.Input(7));
  return {AddMatMul(node, inputs)};
}

Outputs ImportQLinearConv(Source& node) {
  // A vector here would pass for one with an entry per output channel.
  const TensorType x_scale = node.type(node.Input(1));
  Require(MayEqual(x_scale.count(), 1), "x_scale must be a single value, got ", x_scale);
  ProductInputs inputs = ScaledInputs(node);
  inputs.multiplier = Multiplier(node, node.Input(1), node.Input(4), node.Input(6));
  inputs.y_zero_point = node.Input(7);
  inputs.bias = node.OptionalInput(8);
  return {AddConv(node, inputs)};
}

Outputs ImportQGemm(Source& node) {
  const ValueId alpha = node.ScalarLike(node.Input(1), node.Float("alpha").value_or(1));
  const ValueId a_scale = node.Apply(Mode::kMul, {alpha, PerRow(node, node.Input(1))});
  ProductInputs inputs = ScaledInputs(node);
  inputs.a_zero_point = PerRow(node, inputs.a_zero_point);
  inputs.bias = node.OptionalInput(6);
  inputs.multiplier = Multiplier(node, a_scale, node.Input(4), node.OptionalInput(7));
  inputs.y_zero_point = node.OptionalInput(8);
  const QuantizedMatMul multiply = {.transpose_a = node.Flag("transA"),
                                    .transpose_b = node.Flag("transB")};
  return {node.Add(multiply, inputs.List())};
}

ValueId PlusBias(Source& node, ValueId x, ValueId bias) {
  return bias == kNoValue ? x : node.Apply(Mode::kAdd, {x, bias});
}

// The scales broadcast with the product as they are: the optimizer that writes this operator takes
// them from a Mul, in either order.
Outputs ImportMatMulIntegerToFloat(Source& node) {
  ProductInputs inputs = {node.Input(0), node.Input(1), node.OptionalInput(4),
                          node.OptionalInput(5)};
  inputs.multiplier = Multiplier(node, node.Input(2), node.Input(3));
  const ValueId product = node.CastTo(node.dtype(node.Input(2)), AddMatMul(node, inputs));
  return {PlusBias(node, product, node.OptionalInput(6))};
}

Outputs ImportDynamicQuantizeMatMul(Source& node) {
  const Outputs fitted = node.AddNode(FitQuantization{}, {node.Input(0)});
  const ValueId a = node.Add(Quantize{}, {node.Input(0), fitted[0], fitted[1]});
  ProductInputs inputs = {a, node.Input(1), fitted[1], node.OptionalInput(3)};
  inputs.multiplier = Multiplier(node, fitted[0], node.Input(2));
  return {PlusBias(node, AddMatMul(node, inputs), node.OptionalInput(4))};
}

const Importers kFamily = {
    {"ConvInteger", ImportConvInteger},
    {"MatMulInteger", ImportMatMulInteger},
    {"QLinearConv", ImportQLinearConv},
    {"QLinearMatMul", ImportQLinearMatMul},
    {"com.microsoft::DynamicQuantizeMatMul", ImportDynamicQuantizeMatMul},
    {"com.microsoft::MatMulIntegerToFloat", ImportMatMulIntegerToFloat},
    {"com.microsoft::QGemm", ImportQGemm},
};

}  // namespace
}  // namespace relite::onnx
