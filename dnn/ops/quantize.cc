#include "dnn/ops/quantize.h"

#include "dnn/ops/checks.h"
#include "dnn/ops/fake_quantize.h"

namespace relite {
namespace {

const RegisterOps<Quantize, Dequantize, FitQuantization, FakeQuantize> kOps;

void RequireCodes(DType dtype) {
  Require(IsInteger(dtype) && SizeOf(dtype) <= 4, "codes are integers of 8 to 32 bits, not ",
          dtype);
}

void RequireCovers(const Granularity& granularity, const Operand& parameter, const Operand& x) {
  if (!parameter.is_known() || parameter.count() == 1) return;
  const int axis = NormalizeAxis(granularity.axis, x.rank());
  TensorType expected = {parameter.dtype, {x.shape[axis]}};
  if (granularity.block_size > 0) {
    expected.shape = x.shape;
    if (x.shape[axis] != kUnknown) {
      expected.shape[axis] = CeilDiv(x.shape[axis], granularity.block_size);
    }
  }
  Require(MayEqual(parameter.type(), expected), "the scale and the zero point of ", x.type(),
          " must be single values or have the shape ", expected.shape, ", got ", parameter.type());
}

void RequireParameters(Operands inputs, const Granularity& granularity, DType codes) {
  RequireCodes(codes);
  Require(granularity.block_size >= 0, "block_size cannot be ", granularity.block_size);
  RequireType(inputs, 2, "zero point", codes);
  RequireCovers(granularity, inputs[1], inputs[0]);
  if (inputs.has(2)) RequireCovers(granularity, inputs[2], inputs[0]);
}

}  // namespace

TensorType Quantize::Infer(Operands inputs) const {
  for (const DType dtype : {inputs[0].dtype, inputs[1].dtype}) {
    if (dtype != DType::kI32) RequireFloat(dtype);
  }
  RequireFloat(precision);
  RequireParameters(inputs, granularity, to);
  return {to, inputs[0].shape};
}

TensorType Dequantize::Infer(Operands inputs) const {
  RequireFloat(inputs[1].dtype);
  RequireFloat(to);
  RequireParameters(inputs, granularity, inputs[0].dtype);
  return {to, inputs[0].shape};
}

std::vector<TensorType> FitQuantization::Infer(Operands inputs) const {
  RequireType(inputs, 0, "input", DType::kF32);
  return {{DType::kF32, {}}, {DType::kU8, {}}};
}

TensorType FakeQuantize::Infer(Operands inputs) const {
  RequireFloat(CommonDType(inputs));
  Require(qmin <= qmax, "qmin ", qmin, " is above qmax ", qmax);
  const TensorType& x = inputs[0];
  for (int i = 1; inputs.has(i); ++i) {
    Require(MayEqual(x, {x.dtype, BroadcastShapes(x.shape, inputs[i].shape)}), inputs[i].type(),
            " does not broadcast to ", x);
  }
  return x;
}

void RequireByteCodes(const Operand& codes) {
  Require(!codes.present || codes.dtype == DType::kI8 || codes.dtype == DType::kU8,
          "expected int8 or uint8, got ", codes.type());
}

void RequireType(Operands inputs, int index, std::string_view role, DType dtype) {
  if (!inputs.has(index)) return;
  Require(inputs[index].dtype == dtype, "the ", role, " must be ", dtype, ", got ",
          inputs[index].type());
}

}  // namespace relite
