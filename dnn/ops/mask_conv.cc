#include "dnn/ops/mask_conv.h"

namespace relite {
namespace {

const RegisterOps<MaskConv, MaskPropagate> kOps;

void RequireMask(const TensorType& mask) {
  Require(IsInteger(mask.dtype), "expected a mask of integers, got ", mask);
}

}  // namespace

TensorType MaskConv::Infer(Operands inputs) const {
  const TensorType y = Unmasked().Infer(Operands(inputs.data(), 2));
  const TensorType& mask = inputs[2];
  RequireMask(mask);
  const TensorType expected = {mask.dtype, y.shape.Sub(2, y.rank())};
  Require(MayEqual(mask, expected), "expected a mask of ", expected, ", got ", mask);
  return y;
}

std::vector<WindowAxis> MaskPropagate::Axes(const Dims& mask) const {
  Dims image = {1, 1};
  for (const int64_t extent : mask) image.push_back(extent);
  return window.Resolve(image, size);
}

TensorType MaskPropagate::Infer(Operands inputs) const {
  const Operand& mask = inputs[0];
  RequireMask(mask);
  Require(size.size() == mask.rank() && !size.contains(kUnknown), "a window of size ", size,
          " does not suit the mask ", mask.type());
  TensorType result = {mask.dtype};
  for (const WindowAxis& axis : Axes(mask.shape)) result.shape.push_back(axis.output);
  return result;
}

}  // namespace relite
