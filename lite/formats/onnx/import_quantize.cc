// Quantizing, dequantizing, and ONNX Runtime's operators on codes, apart from products.
#include <cstring>

#include "dnn/ops/quantize.h"
#include "dnn/ops/quantized.h"
#include "dnn/ops/reduce.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/formats/onnx/source.h"
#include "lite/formats/onnx/tensors.h"
#include "lite/formats/onnx/windows.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

DType TypeAttribute(Source& node, std::string_view name, DType fallback) {
  const int64_t type = node.Int(name).value_or(0);
  return type == 0 ? fallback : DTypeOf(type);
}

Granularity GranularityOf(Source& node) {
  return {node.Int("axis").value_or(1), node.Int("block_size").value_or(0)};
}

ValueId AddQuantize(Source& node, DType precision) {
  node.Flag("saturate");  // Only float8 can do otherwise.
  const ValueId zero_point = node.OptionalInput(2);
  const DType implied = zero_point == kNoValue ? DType::kU8 : node.dtype(zero_point);
  const Quantize quantize = {TypeAttribute(node, "output_dtype", implied), GranularityOf(node),
                             precision};
  return node.Add(quantize, {node.Input(0), node.Input(1), zero_point});
}

// Before opset 23 the standard leaves the precision open, and ONNX Runtime takes float32.
Outputs ImportQuantizeLinear(Source& node) {
  DType precision = node.dtype(node.Input(1));
  if (IsFloat(precision) && node.opset() < 23) precision = DType::kF32;
  precision = TypeAttribute(node, "precision", precision);
  return {AddQuantize(node, precision == DType::kI32 ? DType::kF64 : precision)};
}

Outputs ImportRuntimeQuantizeLinear(Source& node) { return {AddQuantize(node, DType::kF32)}; }

Outputs ImportDequantizeLinear(Source& node) {
  const ValueId scale = node.Input(1);
  const Dequantize dequantize = {TypeAttribute(node, "output_dtype", node.dtype(scale)),
                                 GranularityOf(node)};
  return {node.Add(dequantize, {node.Input(0), scale, node.OptionalInput(2)})};
}

Outputs ImportDynamicQuantizeLinear(Source& node) {
  const ValueId x = node.Input(0);
  const Outputs fitted = node.AddNode(FitQuantization{}, {x});
  return {node.Add(Quantize{}, {x, fitted[0], fitted[1]}), fitted[0], fitted[1]};
}

// What the codes of a tensor mean.
struct Coding {
  DType dtype;
  ValueId scale;
  ValueId zero_point;
};

// The scale is input `first`, and the zero point follows it.
Coding CodingAt(Source& node, size_t first, ValueId codes) {
  return {node.dtype(codes), node.Input(first), node.OptionalInput(first + 1)};
}

ValueId Encode(Source& node, ValueId real, const Coding& coding) {
  return node.Add(Quantize{coding.dtype}, {real, coding.scale, coding.zero_point});
}

// Of the codes at input `index`, which their scale and zero point follow.
ValueId Decoded(Source& node, size_t index) {
  const ValueId codes = node.Input(index);
  const Coding coding = CodingAt(node, index + 1, codes);
  return node.Add(Dequantize{}, {codes, coding.scale, coding.zero_point});
}

bool KnownEqual(Source& node, ValueId a, ValueId b) {
  if (a == b) return true;
  if (a == kNoValue || b == kNoValue) return false;
  const Tensor first = node.constant(a);
  const Tensor second = node.constant(b);
  return first && second && first.type() == second.type() &&
         std::memcmp(first.data(), second.data(), first.type().bytes()) == 0;
}

ValueId Recoded(Source& node, size_t index, const Coding& wanted) {
  const ValueId codes = node.Input(index);
  const Coding given = CodingAt(node, index + 1, codes);
  const bool same = given.dtype == wanted.dtype && KnownEqual(node, given.scale, wanted.scale) &&
                    KnownEqual(node, given.zero_point, wanted.zero_point);
  return same ? codes : Encode(node, Decoded(node, index), wanted);
}

Outputs ImportConcat(Source& node) {
  const size_t count = node.Inputs().size();
  Require(count % 3 == 2, "expected a scale and a zero point for the result and for each input");
  const Coding y = CodingAt(node, 0, node.Input(1));
  std::vector<ValueId> parts;
  for (size_t i = 2; i < count; i += 3) parts.push_back(Recoded(node, i, y));
  return {node.Add(Concat{node.RequiredInt("axis")}, parts)};
}

Outputs ImportWhere(Source& node) {
  const Coding y = CodingAt(node, 7, node.Input(1));
  return {node.Apply(Mode::kSelect, {node.Input(0), Recoded(node, 1, y), Recoded(node, 4, y)})};
}

ValueId AddActivation(Source& node, const Activation& activation) {
  return Encode(node, node.Activate(activation, Decoded(node, 0)),
                CodingAt(node, 3, node.Input(0)));
}

Outputs ImportSigmoid(Source& node) { return {AddActivation(node, {Activation::Kind::kSigmoid})}; }

Outputs ImportLeakyRelu(Source& node) {
  return {AddActivation(node, {Activation::Kind::kLeakyRelu, node.Float("alpha").value_or(0.01f)})};
}

// The attribute `opset` says which version of Softmax is meant.
Outputs ImportSoftmax(Source& node) {
  const ValueId x = Decoded(node, 0);
  ValueId shares = kNoValue;
  if (node.RequiredInt("opset") >= 13) {
    shares = node.Add(Softmax{node.Int("axis").value_or(-1)}, {x});
  } else {
    const ValueId rows = node.Add(Flatten{.axis = node.Int("axis").value_or(-1)}, {x});
    shares = node.Add(Reshape{}, {node.Add(Softmax{}, {rows}), node.Add(Shape{}, {x})});
  }
  // ONNX Runtime divides the interval from 0 to 1 into a whole number of steps.
  Coding y = CodingAt(node, 3, node.Input(0));
  const ValueId one = node.ScalarLike(y.scale, 1);
  const ValueId steps = node.Apply(Mode::kFloor, {node.Apply(Mode::kDiv, {one, y.scale})});
  y.scale = node.Apply(Mode::kDiv, {one, steps});
  return {Encode(node, shares, y)};
}

// The first `count` inputs, with kNoValue for those that are left out.
std::vector<ValueId> OptionalInputs(Source& node, size_t count) {
  std::vector<ValueId> inputs(count);
  for (size_t i = 0; i < count; ++i) inputs[i] = node.OptionalInput(i);
  return inputs;
}

template <QuantizedBinary::Mode kMode>
Outputs ImportBinary(Source& node) {
  return {node.Add(QuantizedBinary{kMode}, OptionalInputs(node, QuantizedBinary::kInputs.most))};
}

ValueId AddMeanPool(Source& node, const QuantizedMeanPool& pool) {
  const ValueId x = node.Input(0);
  std::vector<ValueId> inputs = OptionalInputs(node, QuantizedMeanPool::kInputs.most);
  if (!node.Flag("channels_last")) return node.Add(pool, inputs);
  const int rank = node.Rank(x);
  Require(rank >= 3, "cannot pool ", node.type(x));
  Dims channels_first = {0, rank - 1};
  for (int axis = 1; axis < rank - 1; ++axis) channels_first.push_back(axis);
  inputs[0] = node.Add(Transpose{channels_first}, {x});
  return node.Add(Transpose{ChannelsLastOrder(rank)}, {node.Add(pool, inputs)});
}

Outputs ImportAveragePool(Source& node) {
  const Pool pool = PoolOf(node, MeanModeOf(node));
  Require(!pool.size.empty(), "kernel_shape is missing");
  return {AddMeanPool(node, {pool})};
}

Outputs ImportGlobalAveragePool(Source& node) { return {AddMeanPool(node, {})}; }

const Importers kFamily = {
    {"DequantizeLinear", ImportDequantizeLinear},
    {"DynamicQuantizeLinear", ImportDynamicQuantizeLinear},
    {"QuantizeLinear", ImportQuantizeLinear},
    {"com.microsoft::DequantizeLinear", ImportDequantizeLinear},
    {"com.microsoft::QLinearAdd", ImportBinary<QuantizedBinary::Mode::kAdd>},
    {"com.microsoft::QLinearAveragePool", ImportAveragePool},
    {"com.microsoft::QLinearConcat", ImportConcat},
    {"com.microsoft::QLinearGlobalAveragePool", ImportGlobalAveragePool},
    {"com.microsoft::QLinearLeakyRelu", ImportLeakyRelu},
    {"com.microsoft::QLinearMul", ImportBinary<QuantizedBinary::Mode::kMul>},
    {"com.microsoft::QLinearSigmoid", ImportSigmoid},
    {"com.microsoft::QLinearSoftmax", ImportSoftmax},
    {"com.microsoft::QLinearWhere", ImportWhere},
    {"com.microsoft::QuantizeLinear", ImportRuntimeQuantizeLinear},
};

}  // namespace
}  // namespace relite::onnx
