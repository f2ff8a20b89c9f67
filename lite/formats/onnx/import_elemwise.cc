// Element-wise arithmetic, comparisons and conversions.
#include "lite/formats/onnx/expansions.h"
#include "lite/formats/onnx/tensors.h"

namespace relite::onnx {
namespace {

using Mode = Elemwise::Mode;

template <Mode kMode>
Outputs ImportMode(Source& node) {
  return {node.Apply(kMode, node.Inputs())};
}

template <Mode kMode>
Outputs ImportSwapped(Source& node) {
  return {node.Apply(kMode, {node.Input(1), node.Input(0)})};
}

template <ValueId (NodeBuilder::*kFunction)(ValueId)>
Outputs ImportFunction(Source& node) {
  return {(node.*kFunction)(node.Input(0))};
}

template <Mode kMode>
Outputs ImportVariadic(Source& node) {
  const std::vector<ValueId> inputs = node.Inputs();
  ValueId result = inputs.front();
  for (size_t i = 1; i < inputs.size(); ++i) result = node.Apply(kMode, {result, inputs[i]});
  return {result};
}

Outputs ImportMean(Source& node) {
  const std::vector<ValueId> inputs = node.Inputs();
  ValueId sum = Widened(node, inputs.front());
  for (size_t i = 1; i < inputs.size(); ++i)
    sum = node.Apply(Mode::kAdd, {sum, Widened(node, inputs[i])});
  const ValueId count = node.ScalarLike(sum, static_cast<double>(inputs.size()));
  return {node.CastTo(node.dtype(inputs.front()), node.Apply(Mode::kDiv, {sum, count}))};
}

// Before opset 13, Erf also takes integers.
Outputs ImportErf(Source& node) {
  const ValueId x = node.Input(0);
  if (!IsInteger(node.dtype(x))) return ImportMode<Mode::kErf>(node);
  return {node.CastTo(node.dtype(x), node.Apply(Mode::kErf, {Widened(node, x)}))};
}

Outputs ImportBitShift(Source& node) {
  const std::optional<std::string_view> direction = node.String("direction");
  Require(direction.has_value(), "attribute direction is missing");
  if (direction != "LEFT" && direction != "RIGHT") Unsupported("direction = ", Quoted(*direction));
  return {node.Apply(direction == "LEFT" ? Mode::kShiftLeft : Mode::kShiftRight, node.Inputs())};
}

Outputs ImportMod(Source& node) {
  if (node.Flag("fmod")) return ImportMode<Mode::kFmod>(node);
  const ValueId rest = node.Apply(Mode::kMod, node.Inputs());
  if (node.opset() < 28 || !IsFloat(node.dtype(rest))) return {rest};
  // A zero takes the divisor's sign too.
  const ValueId size = node.Apply(Mode::kAbs, {rest});
  const ValueId is_negative = node.Apply(Mode::kLess, {node.Input(1), node.ScalarLike(rest, 0)});
  return {node.Apply(Mode::kSelect, {is_negative, node.Apply(Mode::kNegate, {size}), size})};
}

DType PowerType(DType base, DType exponent) {
  if (base == exponent) return base;
  if (IsInteger(base) && IsInteger(exponent)) return DType::kI64;
  return IsInteger(base) || base == DType::kF64 || exponent == DType::kF64 ? DType::kF64
                                                                           : DType::kF32;
}

// The exponent may have a type of its own. The result has the base's.
Outputs ImportPow(Source& node) {
  const ValueId base = node.Input(0);
  const ValueId exponent = node.Input(1);
  const DType common = PowerType(node.dtype(base), node.dtype(exponent));
  const ValueId power =
      node.Apply(Mode::kPow, {node.CastTo(common, base), node.CastTo(common, exponent)});
  return {node.CastTo(node.dtype(base), power)};
}

Outputs ImportIsInf(Source& node) {
  const ValueId x = node.Input(0);
  const ValueId zero = node.ScalarLike(x, 0);
  ValueId found = node.IsInfinite(x);
  if (!node.Flag("detect_negative", true)) {
    found = node.Apply(Mode::kAnd, {found, node.Apply(Mode::kLess, {zero, x})});
  }
  if (!node.Flag("detect_positive", true)) {
    found = node.Apply(Mode::kAnd, {found, node.Apply(Mode::kLess, {x, zero})});
  }
  return {found};
}

Outputs Convert(Source& node, DType to) {
  // These apply only to the 8-bit floats, which are refused.
  node.Ignore("saturate");
  node.Ignore("round_mode");
  return {node.CastTo(to, node.Input(0))};
}

Outputs ImportCast(Source& node) { return Convert(node, DTypeOf(node.RequiredInt("to"))); }
Outputs ImportCastLike(Source& node) { return Convert(node, node.dtype(node.Input(1))); }

Outputs ImportBitCast(Source& node) {
  return {node.Add(BitCast{DTypeOf(node.RequiredInt("to"))}, node.Inputs())};
}

const Importers kFamily = {
    {"Abs", ImportMode<Mode::kAbs>},
    {"Acos", ImportMode<Mode::kAcos>},
    {"Acosh", ImportMode<Mode::kAcosh>},
    {"Add", ImportMode<Mode::kAdd>},
    {"And", ImportMode<Mode::kAnd>},
    {"Asin", ImportMode<Mode::kAsin>},
    {"Asinh", ImportMode<Mode::kAsinh>},
    {"Atan", ImportMode<Mode::kAtan>},
    {"Atanh", ImportMode<Mode::kAtanh>},
    {"BitCast", ImportBitCast},
    {"BitShift", ImportBitShift},
    {"BitwiseAnd", ImportMode<Mode::kBitAnd>},
    {"BitwiseNot", ImportMode<Mode::kBitNot>},
    {"BitwiseOr", ImportMode<Mode::kBitOr>},
    {"BitwiseXor", ImportMode<Mode::kBitXor>},
    {"Cast", ImportCast},
    {"CastLike", ImportCastLike},
    {"Ceil", ImportMode<Mode::kCeil>},
    {"Cos", ImportMode<Mode::kCos>},
    {"Cosh", ImportMode<Mode::kCosh>},
    {"Div", ImportMode<Mode::kDiv>},
    {"Equal", ImportMode<Mode::kEqual>},
    {"Erf", ImportErf},
    {"Exp", ImportMode<Mode::kExp>},
    {"Expm1", ImportMode<Mode::kExpm1>},
    {"Floor", ImportMode<Mode::kFloor>},
    {"Greater", ImportSwapped<Mode::kLess>},
    {"GreaterOrEqual", ImportSwapped<Mode::kLessEqual>},
    {"IsInf", ImportIsInf},
    {"IsNaN", ImportFunction<&NodeBuilder::IsNan>},
    {"Less", ImportMode<Mode::kLess>},
    {"LessOrEqual", ImportMode<Mode::kLessEqual>},
    {"Log", ImportMode<Mode::kLog>},
    {"Log1p", ImportMode<Mode::kLog1p>},
    {"Max", ImportVariadic<Mode::kMax>},
    {"Mean", ImportMean},
    {"Min", ImportVariadic<Mode::kMin>},
    {"Mod", ImportMod},
    {"Mul", ImportMode<Mode::kMul>},
    {"Neg", ImportMode<Mode::kNegate>},
    {"Not", ImportMode<Mode::kNot>},
    {"Or", ImportMode<Mode::kOr>},
    {"PRelu", ImportMode<Mode::kPRelu>},
    {"Pow", ImportPow},
    {"Reciprocal", ImportMode<Mode::kReciprocal>},
    {"Round", ImportMode<Mode::kRound>},
    {"Sign", ImportFunction<&NodeBuilder::Sign>},
    {"Sin", ImportMode<Mode::kSin>},
    {"Sinh", ImportMode<Mode::kSinh>},
    {"Softplus", ImportMode<Mode::kSoftplus>},
    {"Sqrt", ImportMode<Mode::kSqrt>},
    {"Sub", ImportMode<Mode::kSub>},
    {"Sum", ImportVariadic<Mode::kAdd>},
    {"Tan", ImportMode<Mode::kTan>},
    {"Where", ImportMode<Mode::kSelect>},
    {"Xor", ImportMode<Mode::kXor>},
};

}  // namespace
}  // namespace relite::onnx
