#include "dnn/ops/spectrum.h"

#include "dnn/ops/checks.h"
#include "dnn/ops/value_inputs.h"

namespace relite {
namespace {

const RegisterOps<Dft, Frames, MelFilters> kOps;

int64_t OneSided(int64_t length) { return length == kUnknown ? kUnknown : length / 2 + 1; }

}  // namespace

int Dft::Axis(Operands inputs) {
  const int axis = NormalizeAxis(inputs[1].value.ToInts().front(), inputs[0].rank());
  Require(axis < inputs[0].rank() - 1, "the last axis cannot be transformed");
  return axis;
}

int64_t Dft::Length(Operands inputs) const {
  if (inputs.has(2)) return SizeIn(inputs[2], "the length", 1);
  const int64_t extent = inputs[0].shape[Axis(inputs)];
  if (extent == kUnknown) return kUnknown;
  const int64_t length = inverse && onesided ? CheckedMul(2, extent - 1) : extent;
  Require(length > 0, inputs[0].type(), " is too short to transform");
  return length;
}

TensorType Dft::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  RequireFloat(x.dtype);
  Require(x.rank() >= 2 && (MayEqual(x.shape.back(), 1) || x.shape.back() == 2),
          "expected a last axis of real or complex numbers, got ", x.type());
  Require(!onesided || inverse || x.shape.back() != 2,
          "only a real signal has a one-sided spectrum");
  RequireOneInteger(inputs[1], "the axis");
  TensorType y = {x.dtype, inputs[1].value ? x.shape : Dims::Filled(x.rank(), kUnknown)};
  y.shape.back() = inverse && onesided ? 1 : 2;
  if (inputs[1].value) {
    const int64_t length = Length(inputs);
    y.shape[Axis(inputs)] = onesided && !inverse ? OneSided(length) : length;
  }
  return y;
}

TensorType Frames::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  Require(x.rank() == 3, "expected a signal of rank 3, got ", x.type());
  const int64_t step = SizeIn(inputs[1], "the step", 1);
  const int64_t length = SizeIn(inputs[2], "a frame's length", 1);
  int64_t frames = kUnknown;
  if (x.shape[1] != kUnknown && step != kUnknown && length != kUnknown) {
    Require(length <= x.shape[1], "a frame of ", length, " samples does not fit ", x.type());
    frames = (x.shape[1] - length) / step + 1;
  }
  return {x.dtype, {x.shape[0], frames, length, x.shape[2]}};
}

std::optional<View> Frames::ViewOf(Operands inputs, int, const Dims& shape) {
  const Dims& strides = inputs[0].strides;
  // With one frame, the step may be too long to multiply.
  const int64_t step = shape[1] == 1 ? 1 : inputs[1].value.ToInts().front();
  return View{0, {strides[0], step * strides[1], strides[1], strides[2]}};
}

TensorType MelFilters::Infer(Operands inputs) const {
  for (const Operand& input : inputs)
    Require(MayEqual(input.count(), 1), "expected five single numbers, got ", inputs);
  return {dtype,
          {OneSided(SizeIn(inputs[1], "the length", 1)), SizeIn(inputs[0], "the band count", 0)}};
}

}  // namespace relite
