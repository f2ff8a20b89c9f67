// Regions, cost volumes, sorting and the suppression of boxes.
#include "dnn/ops/generate.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/sample.h"
#include "dnn/ops/search.h"
#include "dnn/ops/slice.h"
#include "lite/formats/mge/elemwise_modes.h"

namespace relite::mge {
namespace {

// The places of the maxima are a node of their own, which goes if nothing reads it. MegEngine
// leaves that output unwritten for a mean.
template <typename Params>
Outputs PoolRegions(Source& op, fb::RoiMode mode, Params pool, ValueId x, ValueId regions) {
  if (mode > fb::RoiMode::AVERAGE) UnsupportedChoice("mode", mode, fb::EnumNameRoiMode);
  const auto add = [&](Params::Mode chosen) {
    pool.mode = chosen;
    return op.Add(pool, {x, regions});
  };
  if (mode == fb::RoiMode::AVERAGE) return {add(Params::Mode::kMean), kNoValue};
  return {add(Params::Mode::kMax), add(Params::Mode::kArgMax)};
}

Outputs ImportRoiAlign(Source& op) {
  const auto& p = op.Params<fb::RoiAlign>();
  NeedPlainLayout(p.format());
  Require(p.sample_h() > 0 && p.sample_w() > 0, "a bin has no samples");
  return PoolRegions(op, p.mode(),
                     RoiAlign{.size = {p.pooled_h(), p.pooled_w()},
                              .scale = p.spatial_scale(),
                              .offset = p.offset(),
                              .samples = {p.sample_h(), p.sample_w()}},
                     op.Input(0), op.Input(1));
}

// The first and last pixel of each bin, for regions whose sides run from `low` to `high`. `bins`
// holds 0, 1, ... up to `count`, along the axis that the bins take.
std::pair<ValueId, ValueId> BinEnds(Source& op, ValueId low, ValueId high, ValueId count,
                                    ValueId bins) {
  using Mode = Elemwise::Mode;
  const ValueId one = op.ScalarLike(low, 1);
  const ValueId length = op.Apply(Mode::kAdd, {op.Apply(Mode::kSub, {high, low}), one});
  const ValueId bin = op.Apply(Mode::kDiv, {op.Apply(Mode::kMax, {length, one}), count});
  const auto edge = [&](Mode rounding, ValueId index) {
    return op.Apply(Mode::kAdd, {low, op.Apply(rounding, {op.Apply(Mode::kMul, {index, bin})})});
  };
  const ValueId end = edge(Mode::kCeil, op.Apply(Mode::kAdd, {bins, one}));
  return {edge(Mode::kFloor, bins), op.Apply(Mode::kSub, {end, one})};
}

// Every bin as a region of its own, in pixels. `grid` is the shape (regions, height, width, 1).
ValueId BinsAsRegions(Source& op, ValueId regions, float scale, ValueId grid) {
  regions = op.Add(Unsqueeze{.axes = {1, 2}}, {regions});
  std::vector<ValueId> columns =
      op.AddNode(Split{3, 5}, {regions, op.IntVector(Dims::Filled(5, 1))});
  for (ValueId& corner : std::span(columns).subspan(1)) {
    const ValueId scaled = op.Apply(Elemwise::Mode::kMul, {corner, op.ScalarLike(corner, scale)});
    corner = ApplyMode(op, fb::ElemwiseMode::ROUND, {scaled});
  }
  for (const int axis : {1, 2}) {
    const ValueId extent = op.Add(Slice{}, {grid, op.IntVector({axis}), op.IntVector({axis + 1})});
    const ValueId count = op.CastTo(DType::kF32, op.ReshapeTo({}, extent));
    Dims shape = Dims::Filled(4, 1);
    shape[axis] = -1;
    const ValueId bins = op.Add(Range{}, {op.ScalarLike(count, 0), count, op.ScalarLike(count, 1)});
    ValueId& low = columns[3 - axis];  // After the batch index come x, y, x and y.
    ValueId& high = columns[5 - axis];
    std::tie(low, high) = BinEnds(op, low, high, count, op.ReshapeTo(shape, bins));
  }
  for (ValueId& column : columns) column = op.Add(Broadcast{}, {column, grid});
  return op.ReshapeTo({-1, 5}, op.Add(Concat{3}, columns));
}

// RoiPool's size is fixed at load, so it pools each bin to one pixel.
Outputs PoolToComputedSize(Source& op, const fb::RoiPooling& p) {
  const ValueId x = op.Input(0);
  op.NeedFloat(x);
  const ValueId regions = op.CastTo(DType::kF32, op.Input(1));
  const ValueId size = op.CastTo(DType::kI64, op.ReshapeTo({2}, op.Input(2)));
  const auto shape_ending_in = [&](ValueId last) {
    return op.Add(Concat{}, {op.Add(Shape{0, 1}, {regions}), size, last});
  };
  const ValueId bins = BinsAsRegions(op, regions, p.scale(), shape_ending_in(op.IntVector({1})));
  Outputs outputs = PoolRegions(op, p.mode(), RoiPool{}, op.CastTo(DType::kF32, x), bins);
  const ValueId shape = shape_ending_in(op.Add(Shape{1, 2}, {x}));
  for (ValueId& y : outputs) {
    if (y != kNoValue) y = op.Add(Transpose{{0, 3, 1, 2}}, {op.Add(Reshape{}, {y, shape})});
  }
  outputs[0] = op.CastTo(op.dtype(x), outputs[0]);
  return outputs;
}

Outputs ImportRoiPooling(Source& op) {
  const auto& p = op.Params<fb::RoiPooling>();
  const Tensor size = op.constant(op.Input(2));
  if (!size) return PoolToComputedSize(op, p);
  return PoolRegions(op, p.mode(), RoiPool{size.ToDims(), p.scale()}, op.Input(0), op.Input(1));
}

// MegEngine wants shifts with the output's height and width, and then reads their first elements as
// grids of `side` by `side`.
ValueId ShiftGrids(Source& op, ValueId shifts, int64_t side) {
  const ValueId length =
      op.Apply(Elemwise::Mode::kMul,
               {op.Add(Shape{0, 1}, {op.Input(1)}), op.IntVector({ElementCount({2, side, side})})});
  const ValueId used = op.Add(Slice{}, {op.ReshapeTo({-1}, shifts), op.IntVector({0}), length});
  return op.ReshapeTo({-1, 2, side, side}, used);
}

Outputs ImportDeformablePooling(Source& op) {
  const auto& p = op.Params<fb::DeformablePsRoiPooling>();
  DeformRoiPool pool = {
      {p.pooled_h(), p.pooled_w()}, p.spatial_scale(), p.sample_per_part(), p.trans_std()};
  std::vector<ValueId> inputs = {op.Input(0), op.Input(1), op.Input(2)};
  if (p.no_trans()) {
    inputs.pop_back();
  } else if (pool.size != Dims::Filled(2, p.part_size())) {
    inputs.back() = ShiftGrids(op, inputs.back(), p.part_size());
  }
  const ValueId means = op.Add(pool, inputs);
  pool.counts = true;
  return {means, op.Add(pool, inputs)};
}

Outputs ImportCorrelation(Source& op) {
  const auto& p = op.Params<fb::Correlation>();
  NeedPlainLayout(p.format());
  const Correlation correlation = {p.kernel_size(), p.max_displacement(), p.stride1(),
                                   p.stride2(),     p.pad_size(),         !p.is_multiply()};
  return {op.Add(correlation, op.Inputs())};
}

Outputs WithInt32Positions(Source& op, const std::vector<ValueId>& sorted) {
  return {sorted[0], op.CastTo(DType::kI32, sorted[1])};
}

Outputs ImportArgsort(Source& op) {
  const fb::SortOrder order = op.Params<fb::Argsort>().order();
  if (order > fb::SortOrder::DESCENDING) UnsupportedChoice("order", order, fb::EnumNameSortOrder);
  const bool rises = order == fb::SortOrder::ASCENDING;
  return WithInt32Positions(op, op.AddNode(TopK{1, rises, !rises}, {op.Input(0)}));
}

// A sorted result also serves the mode that promises no order.
Outputs ImportTopK(Source& op) {
  const fb::TopKMode mode = op.Params<fb::TopK>().mode();
  if (mode > fb::TopKMode::VALUE_IDX_SORTED) UnsupportedChoice("mode", mode, fb::EnumNameTopKMode);
  const TopK top = {.axis = 1, .signed_k = true, .kth_only = mode == fb::TopKMode::KTH_ONLY};
  const std::vector<ValueId> sorted = op.AddNode(top, {op.Input(0), op.Input(1)});
  return top.kth_only ? Outputs{op.ReshapeTo({-1}, sorted[0])} : WithInt32Positions(op, sorted);
}

Outputs ImportNmsKeep(Source& op) {
  const auto& p = op.Params<fb::NmsKeep>();
  return op.AddNode(KeepBoxes{p.iou_threshold(), p.max_output()}, op.Inputs());
}

const Importers kFamily = {
    {"Argsort", ImportArgsort},
    {"CorrelationForward", ImportCorrelation},
    {"DeformablePSROIPoolingForward", ImportDeformablePooling},
    {"NMSKeepMGB", ImportNmsKeep},
    {"ROIAlign", ImportRoiAlign},
    {"ROIPooling", ImportRoiPooling},
    {"TopK", ImportTopK},
};

}  // namespace
}  // namespace relite::mge
