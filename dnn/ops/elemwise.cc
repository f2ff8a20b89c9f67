#include "dnn/ops/elemwise.h"

#include "dnn/ops/checks.h"

namespace relite {
namespace {

using Mode = Elemwise::Mode;

const RegisterOps<Elemwise, Cast, BitCast, Copy, BatchNorm> kOps;

Dims BroadcastAll(Operands inputs) {
  Dims shape;
  for (const Operand& input : inputs) shape = BroadcastShapes(shape, input.shape);
  return shape;
}

DType ResultDType(Mode mode, Operands inputs) {
  if (mode == Mode::kSelect) {
    Require(inputs[0].dtype == DType::kBool, "the condition must be bool, got ", inputs[0].dtype);
    return CommonDType(inputs, 1);
  }
  const DType dtype = CommonDType(inputs);
  if (mode == Mode::kIdentity) return dtype;
  if (Mode::kLess <= mode && mode <= Mode::kEqual) return DType::kBool;
  if (Mode::kExp <= mode && mode <= Mode::kCos) RequireFloat(dtype);
  const bool bitwise =
      mode == Mode::kBitNot || (Mode::kBitAnd <= mode && mode <= Mode::kShiftRight);
  const bool logical = mode == Mode::kNot || (Mode::kAnd <= mode && mode <= Mode::kXor);
  Require(bitwise ? IsInteger(dtype) : logical == (dtype == DType::kBool),
          EnumNames(mode)[static_cast<size_t>(mode)], " does not apply to ", dtype);
  return dtype;
}

}  // namespace

TensorType Elemwise::InferUnranked(Operands inputs) const {
  Require(inputs.size() == InputCount() && std::ranges::all_of(inputs, &Operand::present),
          EnumNames(mode)[static_cast<size_t>(mode)], " takes ", InputCount(), " inputs, got ",
          inputs);
  const DType dtype = ResultDType(mode, inputs);
  RequireApplies(activation, dtype);
  return TensorType::Unranked(dtype);
}

TensorType Elemwise::Infer(Operands inputs) const {
  return {InferUnranked(inputs).dtype, BroadcastAll(inputs)};
}

TensorType ElemwiseChain::Infer(Operands inputs) const {
  const DType dtype = CommonDType(inputs);
  RequireFloat(dtype);
  Require(!links.empty() && links.size() <= kMostLinks, "a chain cannot have ", links.size(),
          " links");
  return {dtype, BroadcastAll(inputs)};
}

TensorType BitCast::InferUnranked(Operands inputs) const {
  Require(SizeOf(inputs[0].dtype) == SizeOf(to), inputs[0].dtype, " and ", to, " differ in width");
  return TensorType::Unranked(to);
}

TensorType BatchNorm::Infer(Operands inputs) const {
  // Half-precision networks keep their statistics in float32, so the types may differ.
  for (const Operand& input : inputs) RequireFloat(input.dtype);
  return {inputs[0].dtype, BroadcastAll(inputs)};
}

}  // namespace relite
