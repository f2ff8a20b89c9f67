#include "dnn/ops/local_share.h"

#include "dnn/ops/checks.h"

namespace relite {
namespace {

const RegisterOps<LocalShare, LocalShareBackwardData, LocalShareBackwardFilter> kOps;

int64_t Product(int64_t a, int64_t b) { return ElementCount({a, b}); }

TensorType TypeWithShape(DType dtype, const Tensor& shape) {
  const TensorType type = {dtype, shape.ToDims()};
  Require(std::ranges::all_of(type.shape, [](int64_t n) { return n >= 0; }),
          "a tensor cannot have the shape ", type.shape);
  return type;
}

void RequireGradient(const LocalShare& forward, const TensorType& x, const TensorType& filter,
                     const TensorType& gradient) {
  const TensorType expected = forward.Infer(std::array{Operand::Of(x), Operand::Of(filter)});
  Require(MayEqual(gradient, expected), "expected a gradient of ", expected, ", got ", gradient);
}

}  // namespace

LocalShareFilter LocalShareFilter::Of(const Dims& shape) {
  Require(shape.size() == 6 || shape.size() == 7, "expected a filter of rank 6 or 7, got ", shape);
  const int64_t* dense = shape.end() - 6;
  return {
      shape.size() == 7 ? shape[0] : 1, dense[0], dense[1], dense[2], dense[3], dense[4], dense[5]};
}

std::vector<WindowAxis> LocalShare::Axes(const Dims& x, const Dims& filter) const {
  const LocalShareFilter extents = LocalShareFilter::Of(filter);
  return window.Resolve(x, {extents.rows, extents.columns});
}

TensorType LocalShare::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  RequireFloat(CommonDType(inputs));
  const LocalShareFilter filter = LocalShareFilter::Of(inputs[1].shape);
  const std::vector<WindowAxis> axes = Axes(x.shape, inputs[1].shape);
  const int64_t channels = Product(filter.groups, filter.in_channels);
  Require(MayEqual(x.shape[1], channels), "expected ", channels, " input channels, got ", x.type());
  const auto divides = [](int64_t cells, int64_t extent) {
    return cells != 0 && (cells == kUnknown || extent == kUnknown || extent % cells == 0);
  };
  const Dims shape = WindowedShape(x.shape[0], Product(filter.groups, filter.out_channels), axes);
  Require(divides(filter.grid_rows, shape[2]) && divides(filter.grid_columns, shape[3]),
          "an output of ", shape, " does not divide into ", filter.grid_rows, " by ",
          filter.grid_columns, " cells");
  Require(!unshared ||
              (MayEqual(filter.grid_rows, shape[2]) && MayEqual(filter.grid_columns, shape[3])),
          "the filter ", inputs[1].type(), " has no weights for an output of ", shape);
  return {x.dtype, shape};
}

double LocalShare::Flops(Operands inputs, Operands outputs) const {
  const LocalShareFilter filter = LocalShareFilter::Of(inputs[1].shape);
  return 2.0 * outputs[0].count() * filter.in_channels * filter.rows * filter.columns;
}

TensorType LocalShareBackwardData::Infer(Operands inputs) const {
  const Operand& gradient = inputs[0];
  const TensorType x = inputs[2].value ? TypeWithShape(gradient.dtype, inputs[2].value)
                                       : TensorType{gradient.dtype, Dims::Filled(4, kUnknown)};
  RequireGradient(forward, x, inputs[1], gradient);
  return x;
}

TensorType LocalShareBackwardFilter::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  if (!inputs[2].value) return TensorType::Unranked(x.dtype);
  const TensorType filter = TypeWithShape(x.dtype, inputs[2].value);
  RequireGradient(forward, x, filter, inputs[1]);
  return filter;
}

}  // namespace relite
