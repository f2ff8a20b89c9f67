#include "dnn/ops/conv.h"

namespace relite {
namespace {

const RegisterOps<Conv, ConvBackwardFilter> kOps;

}  // namespace

std::vector<WindowAxis> Conv::Axes(const Dims& x, const Dims& filter) const {
  return window.Resolve(x, filter.Sub(2, filter.size()));
}

TensorType Conv::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Operand& filter = inputs[1];
  const DType dtype = CommonDType(inputs);
  RequireFloat(dtype);
  Require(x.rank() >= 3 && filter.rank() == x.rank(),
          "expected an input and a filter of one rank, at least 3, got ", x.type(), " and ",
          filter.type());
  const int64_t channels = filter.shape[0];
  Require(groups > 0 && (channels == kUnknown || channels % groups == 0), "the filter ",
          filter.type(), " does not divide into ", groups, " groups");
  if (filter.shape[1] != kUnknown) {
    const int64_t expected = CheckedMul(filter.shape[1], groups);
    Require(MayEqual(x.shape[1], expected), "expected ", expected, " input channels, got ",
            x.type());
  }
  const Dims shape = WindowedShape(x.shape[0], channels, Axes(x.shape, filter.shape));
  return InferEpilogue(inputs, {dtype, shape}, channels, activation);
}

double Conv::Flops(Operands inputs, Operands outputs) const {
  const Dims& filter = inputs[1].shape;
  return 2.0 * outputs[0].count() * ElementCount(filter.Sub(1, filter.size()));
}

TensorType ConvBackwardFilter::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Operand& gradient = inputs[1];
  const Tensor& shape = inputs[2].value;
  const TensorType filter = {x.dtype, shape ? shape.ToDims() : Dims::Filled(x.rank(), kUnknown)};
  Require(!shape || std::ranges::all_of(filter.shape, [](int64_t n) { return n >= 0; }),
          "a filter cannot have the shape ", filter.shape);
  const TensorType expected = Forward().Infer(std::array{x, Operand::Of(filter)});
  Require(MayEqual(gradient.type(), expected), "expected a gradient of ", expected, ", got ",
          gradient.type());
  return filter;
}

}  // namespace relite
