#include "dnn/ops/sample.h"

#include "dnn/ops/conv.h"

namespace relite {
namespace {

const RegisterOps<GridSample, AffineGrid, RoiAlign, RoiPool, DeformRoiPool, DeformConv, Correlation>
    kOps;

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

TensorType RoiAlign::InferUnranked(Operands inputs) const {
  return TensorType::Unranked(mode == Mode::kArgMax ? DType::kI32 : inputs[0].dtype);
}

TensorType RoiAlign::Infer(Operands inputs) const {
  const Dims shape = PooledRegions(inputs, size, inputs.has(2) ? 4 : 5).shape;
  if (inputs.has(2)) {
    Require(IsInteger(inputs[2].dtype), "the batch indices must be integers, got ",
            inputs[2].dtype);
    RequireShape("batch indices", inputs[2], {shape[0]});
  }
  const int64_t fewest = mode == Mode::kMax || mode == Mode::kArgMax;
  Require(samples.size() == 2 && std::ranges::min(samples) >= fewest &&
              std::ranges::max(samples) <= kMostSamples,
          "cannot take ", samples, " samples");
  return {InferUnranked(inputs).dtype, shape};
}

TensorType RoiPool::InferUnranked(Operands inputs) const {
  return TensorType::Unranked(mode == Mode::kArgMax ? DType::kI32 : inputs[0].dtype);
}

TensorType RoiPool::Infer(Operands inputs) const {
  return {InferUnranked(inputs).dtype, PooledRegions(inputs, size, 5).shape};
}

TensorType DeformRoiPool::Infer(Operands inputs) const {
  const TensorType y = PooledRegions(inputs, size, 5);
  Require(0 < samples && samples <= RoiAlign::kMostSamples, "cannot take ", samples, " samples");
  if (!inputs.has(kShiftsInput)) return y;
  const Operand& shifts = inputs[kShiftsInput];
  CommonDType(inputs);
  RequireShape("shifts", shifts, {y.shape[0], kUnknown, kUnknown, kUnknown});
  const int64_t planes = shifts.shape[1];
  Require(!shifts.shape.Sub(1, 4).contains(0) &&
              (planes == kUnknown ||
               (planes % 2 == 0 && (y.shape[1] == kUnknown || y.shape[1] % (planes / 2) == 0))),
          "the shifts ", shifts.type(), " do not suit ", inputs[0].type());
  return y;
}

TensorType DeformConv::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Dims& filter = inputs[1].shape;
  RequireFloat(CommonDType(inputs));
  const TensorType y = Conv{window, groups}.Infer({inputs.data(), 2});
  const int64_t taps = ElementCount(filter.Sub(2, filter.size()));
  Dims per_tap = y.shape;
  per_tap[1] = kUnknown;
  const Operand& offsets = inputs[kOffsetsInput];
  RequireShape("offsets", offsets, per_tap);
  int64_t sets = offset_groups;
  if (sets == 0) {
    const bool is_known = taps > 0 && offsets.shape[1] != kUnknown;
    sets = is_known ? std::max<int64_t>(OffsetGroupsOf(inputs), 1) : kUnknown;
  }
  Require(
      offset_groups >= 0 && (sets == kUnknown || x.shape[1] == kUnknown || x.shape[1] % sets == 0),
      "the channels of ", x.type(), " do not divide into ", sets, " offset groups");
  per_tap[1] = ElementCount({sets, taps, x.rank() - 2});
  RequireShape("offsets", offsets, per_tap);
  per_tap[1] = ElementCount({sets, taps});
  if (inputs.has(kMaskInput)) RequireShape("a mask", inputs[kMaskInput], per_tap);
  if (inputs.has(kBiasInput)) RequireShape("a bias", inputs[kBiasInput], {y.shape[1]});
  return y;
}

double DeformConv::Flops(Operands inputs, Operands outputs) const {
  return 2.0 * outputs[0].count() * ElementCount(inputs[1].shape.Sub(1, inputs[1].rank()));
}

TensorType Correlation::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  RequireFloat(x.dtype);
  Require(x.rank() == 4 && x.shape[1] != 0, "expected an input of rank 4 with channels, got ",
          x.type());
  RequireShape("a second image", inputs[1], x.shape);
  CommonDType(inputs);
  constexpr int64_t kLargest = 1 << 15;
  Require(
      std::min({window, stride, spacing}) > 0 && std::min(reach, pad) >= 0 &&
          std::max({window, reach, stride, spacing, pad}) < kLargest,
      "the window, stride and spacing must be from 1, the reach and padding from 0, and all below ",
      kLargest);
  TensorType y = x;
  y.shape[1] = displacements() * displacements();
  for (const int axis : {2, 3}) {
    if (x.shape[axis] == kUnknown) continue;
    const int64_t starts = CheckedAdd(x.shape[axis], 2 * (pad - reach) - side() + 1);
    Require(starts > 0, "the window and its reach do not fit in ", x.type());
    y.shape[axis] = CeilDiv(starts, stride);
  }
  return y;
}

double Correlation::Flops(Operands inputs, Operands outputs) const {
  return 2.0 * outputs[0].count() * side() * side() * inputs[0].shape[1];
}

}  // namespace relite
