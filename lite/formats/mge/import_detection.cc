// Regions, cost volumes, sorting and the suppression of boxes.
#include "dnn/ops/reshape.h"
#include "dnn/ops/sample.h"
#include "dnn/ops/search.h"
#include "dnn/ops/slice.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {
namespace {

// The places of the maxima are a node of their own, which goes if nothing reads it. MegEngine
// leaves that output unwritten for a mean.
template <typename Params>
Outputs PoolRegions(Source& op, fb::RoiMode mode, Params pool) {
  if (mode > fb::RoiMode::AVERAGE) UnsupportedChoice("mode", mode, fb::EnumNameRoiMode);
  const auto add = [&](Params::Mode chosen) {
    pool.mode = chosen;
    return op.Add(pool, {op.Input(0), op.Input(1)});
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
                              .samples = {p.sample_h(), p.sample_w()}});
}

Outputs ImportRoiPooling(Source& op) {
  const auto& p = op.Params<fb::RoiPooling>();
  const Tensor size = op.constant(op.Input(2));
  if (!size) Unsupported("an output size that is not a constant");
  return PoolRegions(op, p.mode(), RoiPool{size.ToDims(), p.scale()});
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
