#include "dnn/ops/quantized.h"

#include <cmath>

#include "dnn/ops/quantize.h"

namespace relite {
namespace {

const RegisterOps<QuantizedMatMul, QuantizedConv, QuantizedBinary, QuantizedMeanPool, Lookup> kOps;

bool MayBeSingle(const Operand& operand) { return MayEqual(operand.count(), 1); }

void RequireSingle(Operands inputs, int index, std::string_view role) {
  if (!inputs.has(index)) return;
  Require(MayBeSingle(inputs[index]), "the ", role, " must be a single value, got ",
          inputs[index].type());
}

// A single scale at `index`, and after it perhaps a single zero point.
void RequirePerTensor(Operands inputs, int index, DType codes) {
  Require(inputs.has(index), "input ", index, ", a scale, is missing");
  RequireType(inputs, index, "scale", DType::kF32);
  RequireSingle(inputs, index, "scale");
  RequireType(inputs, index + 1, "zero point", codes);
  RequireSingle(inputs, index + 1, "zero point");
}

void RequireBroadcastsTo(Operands inputs, int index, const Dims& target) {
  if (!inputs.has(index)) return;
  const Dims& shape = inputs[index].shape;
  const int added = target.size() - shape.size();
  bool fits = added >= 0;
  for (int axis = 0; fits && axis < shape.size(); ++axis) {
    fits = shape[axis] == 1 || MayEqual(shape[axis], target[added + axis]);
  }
  Require(fits, "input ", index, ", ", inputs[index].type(), ", does not broadcast to ", target);
}

// Also checks the types of all inputs.
DType ProductDType(Operands inputs) {
  using enum IntegerProduct::Input;
  RequireByteCodes(inputs[kA]);
  RequireByteCodes(inputs[kB]);
  RequireType(inputs, kAZeroPoint, "first factor's zero point", inputs[kA].dtype);
  RequireType(inputs, kBZeroPoint, "second factor's zero point", inputs[kB].dtype);
  RequireType(inputs, kBias, "bias", DType::kI32);
  RequireType(inputs, kMultiplier, "multiplier", DType::kF32);
  RequireType(inputs, kAddend, "addend", DType::kF32);
  Require(inputs.has(kMultiplier) || !inputs.has(kAddend), "an addend needs a multiplier");
  if (!inputs.has(kYZeroPoint)) return inputs.has(kMultiplier) ? DType::kF32 : DType::kI32;
  Require(inputs.has(kMultiplier), "the result's zero point needs a multiplier");
  RequireByteCodes(inputs[kYZeroPoint]);
  return inputs[kYZeroPoint].dtype;
}

void RequireFinishes(const Activation& activation, DType dtype) {
  using enum Activation::Kind;
  if (!activation || dtype == DType::kF32) return;
  Require(dtype != DType::kI32, "an activation needs a multiplier");
  Require(activation.kind == kRelu || activation.kind == kClamp,
          "the activation before a result of codes must be relu or clamp");
}

// The shape that `real` gives for the factors that the codes stand for.
template <typename Real>
Dims ProductShape(const Real& real, Operands inputs) {
  std::array factors = {Operand::Of(TensorType{DType::kF32, inputs[0].shape}),
                        Operand::Of(TensorType{DType::kF32, inputs[1].shape})};
  return real.Infer(factors).shape;
}

}  // namespace

TensorType IntegerProduct::InferUnranked(Operands inputs) {
  return TensorType::Unranked(ProductDType(inputs));
}

TensorType QuantizedMatMul::Infer(Operands inputs) const {
  const TensorType y = {ProductDType(inputs), ProductShape(Real(), inputs)};
  RequireFinishes(activation, y.dtype);
  RequireBroadcastsTo(inputs, kAZeroPoint, Real().Left(inputs).shape);
  RequireBroadcastsTo(inputs, kBZeroPoint, Real().Right(inputs).shape);
  for (const int index : {kBias, kMultiplier, kYZeroPoint, kAddend}) {
    RequireBroadcastsTo(inputs, index, y.shape);
  }
  return y;
}

TensorType QuantizedConv::Infer(Operands inputs) const {
  const TensorType y = {ProductDType(inputs), ProductShape(Real(), inputs)};
  RequireFinishes(activation, y.dtype);
  Require(y_scale == 0 || (y_scale > 0 && std::isfinite(y_scale) && inputs.has(kYZeroPoint)),
          "y_scale must be positive, and needs the result's zero point");
  RequireBroadcastsTo(inputs, kAZeroPoint, {1});
  for (const int index : {kBZeroPoint, kBias, kMultiplier, kYZeroPoint, kAddend}) {
    RequireBroadcastsTo(inputs, index, {y.shape[1]});
  }
  return y;
}

TensorType QuantizedBinary::Infer(Operands inputs) const {
  const Operand& a = inputs[kA];
  Require(inputs.has(kB), "the second operand is missing");
  const DType codes = inputs[kB].dtype;
  const bool is_wide = is_real() && a.dtype == DType::kI32 && !inputs.has(kAZeroPoint);
  RequireByteCodes(is_wide ? inputs[kB] : a);
  if (!is_wide) RequireType(inputs, kB, "second operand", a.dtype);
  for (const int scale : {kAScale, kBScale, kYScale}) RequirePerTensor(inputs, scale, codes);
  return {codes, BroadcastShapes(a.shape, inputs[kB].shape)};
}

bool QuantizedMeanPool::CoversImage(const Dims& x) const {
  return pool.size.empty() || std::ranges::all_of(pool.Axes(x), [](const WindowAxis& axis) {
           return axis.size == axis.input && axis.span() == axis.size && axis.pad_begin == 0 &&
                  axis.pad_end == 0;
         });
}

TensorType QuantizedMeanPool::Infer(Operands inputs) const {
  const Operand& x = inputs[kX];
  RequireByteCodes(x);
  for (const int scale : {kXScale, kYScale}) RequirePerTensor(inputs, scale, x.dtype);
  Require(pool.mode == PoolMode::kMean || pool.mode == PoolMode::kMeanSkipPadding,
          "the mode must be a mean");
  if (!pool.size.empty()) return pool.Infer(std::array{x});
  Require(x.rank() >= 3 && !x.shape.Sub(2, x.rank()).contains(0), "cannot pool ", x.type());
  TensorType y = x;
  std::fill(y.shape.begin() + 2, y.shape.end(), 1);
  return y;
}

TensorType Lookup::Infer(Operands inputs) const {
  const Operand& table = inputs[1];
  RequireByteCodes(inputs[0]);
  RequireByteCodes(table);
  Require(table.rank() == 1 && MayEqual(table.shape[0], 256),
          "the table must be a vector of 256 codes, got ", table.type());
  return {table.dtype, inputs[0].shape};
}

}  // namespace relite
