#include "dnn/ops/sample.h"

#include "dnn/ops/conv.h"

namespace relite {
namespace {

const RegisterOps<GridSample, AffineGrid, RoiAlign, MaxRoiPool, DeformConv> kOps;

void RequireShape(std::string_view role, const Operand& input, const Dims& shape) {
  const TensorType expected = {input.dtype, shape};
  Require(MayEqual(input.type(), expected), "expected ", role, " of ", expected, ", got ",
          input.type());
}

void RequirePixels(const Operand& x) {
  Require(!x.shape.Sub(2, x.rank()).contains(0), "the input ", x.type(), " has no pixels");
}

TensorType PooledRegions(Operands inputs, const Dims& size, int64_t columns) {
  const Operand& x = inputs[0];
  RequireFloat(CommonDType({inputs.data(), 2}));
  Require(x.rank() == 4, "expected an input of rank 4, got ", x.type());
  RequirePixels(x);
  RequireShape("regions", inputs[1], {kUnknown, columns});
  Require(size.size() == 2 && size[0] > 0 && size[1] > 0, "cannot pool to the size ", size);
  return {x.dtype, {inputs[1].shape[0], x.shape[1], size[0], size[1]}};
}

}  // namespace

TensorType GridSample::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Operand& grid = inputs[1];
  RequireFloat(grid.dtype);
  Require(x.rank() >= 3, "expected an input of rank 3 or more, got ", x.type());
  RequirePixels(x);
  Dims expected = Dims::Filled(x.rank(), kUnknown);
  expected[0] = x.shape[0];
  expected.back() = x.rank() - 2;
  RequireShape("a grid", grid, expected);
  TensorType y = x;
  for (int axis = 2; axis < y.rank(); ++axis) y.shape[axis] = grid.shape[axis - 1];
  return y;
}

TensorType AffineGrid::Infer(Operands inputs) const {
  const Operand& matrices = inputs[0];
  RequireFloat(matrices.dtype);
  RequireShape("a size", inputs[1], {kUnknown});
  const int64_t rank = inputs[1].shape[0];
  if (rank == kUnknown) return TensorType::Unranked(matrices.dtype);
  Require(rank >= 3, "expected a size of 3 or more axes, got ", rank);
  Dims size = Dims::Filled(rank, kUnknown);
  if (inputs[1].value) {
    size = inputs[1].value.ToDims();
    Require(std::ranges::min(size) >= 0, "a grid cannot have the size ", size);
  }
  RequireShape("matrices", matrices, {size[0], rank - 2, rank - 1});
  Dims shape = size.Sub(1, size.size());
  shape[0] = matrices.shape[0];
  shape.push_back(rank - 2);
  return {matrices.dtype, shape};
}

TensorType RoiAlign::Infer(Operands inputs) const {
  const TensorType y = PooledRegions(inputs, size, 4);
  Require(IsInteger(inputs[2].dtype), "the batch indices must be integers, got ", inputs[2].dtype);
  RequireShape("batch indices", inputs[2], {y.shape[0]});
  Require(0 <= samples && samples <= kMostSamples, "cannot take ", samples, " samples");
  return y;
}

TensorType MaxRoiPool::Infer(Operands inputs) const { return PooledRegions(inputs, size, 5); }

TensorType DeformConv::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Dims& filter = inputs[1].shape;
  RequireFloat(CommonDType(inputs));
  const TensorType y = Conv{window, groups}.Infer({inputs.data(), 2});
  Require(offset_groups > 0 && (x.shape[1] == kUnknown || x.shape[1] % offset_groups == 0),
          "the channels of ", x.type(), " do not divide into ", offset_groups, " offset groups");
  const int64_t taps = ElementCount(filter.Sub(2, filter.size()));
  Dims per_tap = y.shape;
  per_tap[1] = ElementCount({offset_groups, taps, x.rank() - 2});
  RequireShape("offsets", inputs[kOffsetsInput], per_tap);
  per_tap[1] = ElementCount({offset_groups, taps});
  if (inputs.has(kMaskInput)) RequireShape("a mask", inputs[kMaskInput], per_tap);
  if (inputs.has(kBiasInput)) RequireShape("a bias", inputs[kBiasInput], {y.shape[1]});
  return y;
}

}  // namespace relite
