#include "dnn/ops/pad.h"

namespace relite {
namespace {

const RegisterOps<Pad, Tile, PixelShuffle> kOps;

int64_t Times(int64_t extent, int64_t factor) {
  return extent == kUnknown ? kUnknown : CheckedMul(extent, factor);
}

int64_t Divided(int64_t extent, int64_t divisor) {
  if (extent == kUnknown) return kUnknown;
  Require(extent % divisor == 0, "an extent of ", extent, " does not divide by ", divisor);
  return extent / divisor;
}

Dims PaddedAxes(Operands inputs) {
  const int rank = inputs[0].rank();
  if (!inputs.has(Pad::kAxesInput) || !inputs[Pad::kAxesInput].value) return RowMajorOrder(rank);
  return NormalizeAxes(inputs[Pad::kAxesInput].value.ToDims(), rank);
}

}  // namespace

Pad::Amounts Pad::AmountsOf(Operands inputs) {
  const Dims axes = PaddedAxes(inputs);
  const std::vector<int64_t> given = inputs[kAmountsInput].value.ToInts();
  Require(std::ssize(given) == int64_t{2} * axes.size(),
          "expected two amounts for each of the axes ", axes, ", got ", given.size());
  const Dims none = Dims::Filled(inputs[0].rank(), 0);
  Amounts amounts = {none, none};
  for (int i = 0; i < axes.size(); ++i) {
    amounts.begin[axes[i]] = given[i];
    amounts.end[axes[i]] = given[axes.size() + i];
  }
  return amounts;
}

TensorType Pad::Infer(Operands inputs) const {
  TensorType y = inputs[0];
  if (inputs.has(kFillInput)) {
    const Operand& fill = inputs[kFillInput];
    Require(fill.dtype == y.dtype && MayEqual(fill.count(), 1), "cannot pad ", y, " with ",
            fill.type());
  }
  if (!inputs[kAmountsInput].value || (inputs.has(kAxesInput) && !inputs[kAxesInput].value)) {
    for (const int64_t axis : PaddedAxes(inputs)) y.shape[axis] = kUnknown;
    return y;
  }
  const auto [begin, end] = AmountsOf(inputs);
  for (int axis = 0; axis < y.rank(); ++axis) {
    int64_t& extent = y.shape[axis];
    if (extent == kUnknown) continue;
    const int64_t kept =
        CheckedAdd(extent + std::min<int64_t>(begin[axis], 0), std::min<int64_t>(end[axis], 0));
    extent = CheckedAdd(CheckedAdd(extent, begin[axis]), end[axis]);
    Require(extent >= 0, "the amounts remove more than axis ", axis, " of ", inputs[0].type(),
            " has");
    Require(mode == Mode::kConstant || kept > 0 || extent == 0, "axis ", axis, " of ",
            inputs[0].type(), " keeps no element to pad with");
  }
  return y;
}

TensorType Tile::Infer(Operands inputs) const {
  TensorType y = inputs[0];
  Require(MayEqual(inputs[1].count(), y.rank()), "expected a count for each axis of ", y, ", got ",
          inputs[1].type());
  if (!inputs[1].value) return {y.dtype, Dims::Filled(y.rank(), kUnknown)};
  const Dims repeats = inputs[1].value.ToDims();
  for (int axis = 0; axis < y.rank(); ++axis) {
    Require(repeats[axis] >= 0, "cannot repeat ", repeats, " times");
    y.shape[axis] = Times(y.shape[axis], repeats[axis]);
  }
  return y;
}

TensorType PixelShuffle::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  Require(x.rank() == 4, "expected an input of rank 4, got ", x.type());
  Require(block > 0, "a block cannot have size ", block);
  const auto depth = to_depth ? Times : Divided;
  const auto side = to_depth ? Divided : Times;
  return {x.dtype,
          {x.shape[0], depth(x.shape[1], CheckedMul(block, block)), side(x.shape[2], block),
           side(x.shape[3], block)}};
}

}  // namespace relite
