// Normalizations.
#include "dnn/ops/batch_norm_training.h"
#include "dnn/ops/bookkeeping.h"
#include "dnn/ops/normalize.h"
#include "dnn/ops/slice.h"
#include "lite/formats/mge/recipes.h"
#include "lite/formats/mge/state.h"

namespace relite::mge {
namespace {

using Mode = Elemwise::Mode;

// Outputs that models rarely read; their nodes then die.
struct Statistics {
  ValueId mean, variance;
};

// As float32, without the axes.
Statistics StatisticsOf(Source& op, ValueId input, const Dims& axes) {
  const ValueId x = op.CastTo(DType::kF32, input);
  const ValueId mean = op.Add(Reduce{Reduce::Mode::kMean, axes}, {x});
  const ValueId centred = op.Apply(Mode::kSub, {x, mean});
  return {op.Add(Squeeze{.axes = axes}, {mean}),
          op.Add(Reduce{Reduce::Mode::kMean, axes, /*keep_dims=*/false},
                 {op.Apply(Mode::kMul, {centred, centred})})};
}

// The result over the last `count` axes, the mean, and 1 over the deviation.
template <typename Params>
Outputs AddLayerNorm(Source& op, const Params& params, ValueId x, uint64_t count) {
  Require(0 < count && count <= kMaxRank, "cannot normalize ", count, " axes");
  const LayerNorm norm = {-static_cast<int64_t>(count), params.epsilon()};
  std::vector<ValueId> inputs = {x};
  if (params.affine()) inputs.insert(inputs.end(), {op.Input(1), op.Input(2)});
  const ValueId y = op.Add(norm, inputs);

  Dims axes;
  for (int64_t axis = norm.axis; axis < 0; ++axis) axes.push_back(axis);
  const auto [mean, variance] = StatisticsOf(op, x, axes);
  const ValueId padded = op.Apply(Mode::kAdd, {variance, op.ScalarLike(variance, norm.epsilon)});
  return {y, mean, op.Apply(Mode::kReciprocal, {op.Apply(Mode::kSqrt, {padded})})};
}

Outputs ImportLayerNorm(Source& op) {
  const auto& params = op.Params<fb::LayerNorm>();
  return AddLayerNorm(op, params, op.Input(0), params.axis_count());
}

// A LayerNorm, once its axes are the last.
Outputs ImportGeneralNorm(Source& op) {
  const auto& params = op.Params<fb::GeneralNorm>();
  const uint64_t begin = params.axis_start();
  const uint64_t end = params.axis_end();
  const int rank = op.Rank(op.Input(0));
  Require(begin < end && end <= static_cast<uint64_t>(rank), "cannot normalize axes ", begin,
          " to ", end, " of ", op.type(op.Input(0)));
  Dims order = RowMajorOrder(rank);
  std::rotate(order.begin() + begin, order.begin() + end, order.end());
  Dims inverse = order;
  for (int axis = 0; axis < rank; ++axis) inverse[order[axis]] = axis;
  Outputs outputs = AddLayerNorm(op, params, op.Add(Transpose{order}, {op.Input(0)}), end - begin);
  outputs[0] = op.Add(Transpose{inverse}, {outputs[0]});
  return outputs;
}

// The result, and each group's mean and variance.
Outputs AddGroupNorm(Source& op, int64_t groups) {
  const auto& params = op.Params<fb::GroupNorm>();
  NeedPlainLayout(params.format());
  std::vector<ValueId> inputs = {op.Input(0)};
  if (params.affine()) {
    for (const size_t i : {1, 2}) inputs.push_back(op.ReshapeTo({-1}, op.Input(i)));
  }
  const ValueId y = op.Add(GroupNorm{groups, params.epsilon()}, inputs);
  const ValueId grouped =
      op.Add(Reshape{.zero_copies = true}, {op.Input(0), op.IntVector({0, groups, -1})});
  const auto [mean, variance] = StatisticsOf(op, grouped, {2});
  return {y, mean, variance};
}

Outputs ImportGroupNorm(Source& op) {
  const int64_t groups = op.Params<fb::GroupNorm>().groups();
  Require(groups > 0, "it has no groups");
  return AddGroupNorm(op, groups);
}

Outputs ImportInstanceNorm(Source& op) { return AddGroupNorm(op, 0); }

// The axes of an image that one scale serves. MegEngine's CPU kernel goes by the shape alone.
Dims SharedAxes(const TensorType& given, fb::BatchNormScale scale) {
  Dims axes;
  for (int axis = 0; axis < given.rank(); ++axis) {
    if (given.shape[axis] == 1) axes.push_back(axis);
  }
  if (given.is_known() && !axes.empty()) return axes;
  switch (scale) {
    case fb::BatchNormScale::DIM_11HW:
      return {0, 1};
    case fb::BatchNormScale::DIM_1CHW:
      return {0};
    case fb::BatchNormScale::DIM_1C11:
      return {0, 2, 3};
    case fb::BatchNormScale::DIM_111C:
      return {0, 1, 2};
    default:
      UnsupportedChoice("param_dim", scale, fb::EnumNameBatchNormScale);
  }
}

// The running mean and variance after this batch, where the model reads them.
void UpdateRunningStatistics(Source& op, const Dims& axes, Outputs& outputs) {
  auto [mean, variance] = StatisticsOf(op, op.Input(0), axes);
  const ValueId extents = op.Add(Gather{}, {op.Add(Shape{}, {op.Input(0)}), op.IntVector(axes)});
  const ValueId count = op.CastTo(DType::kF32, op.Add(Reduce{Reduce::Mode::kProduct}, {extents}));
  const ValueId freedom = op.Apply(Mode::kSub, {count, op.ScalarLike(count, 1)});
  variance = op.Apply(Mode::kMul, {variance, op.Apply(Mode::kDiv, {count, freedom})});
  const auto share = static_cast<float>(op.Params<fb::BatchNorm>().batch_share());
  for (const size_t i : {0, 1}) {
    if (!op.input_variable(3 + i).is_updated) continue;
    const ValueId old = op.Input(3 + i);
    const ValueId batch = op.Add(Reshape{}, {i == 0 ? mean : variance, op.Add(Shape{}, {old})});
    outputs[i] = StoreUpdate(op, old, op.Add(AddUpdate{1 - share, share}, {old, batch}));
  }
}

// The outputs are the running statistics if it updates any, the batch's, perhaps scratch space, and
// the result. In training, the result does not depend on the running statistics.
Outputs ImportBatchNorm(Source& op) {
  const auto& params = op.Params<fb::BatchNorm>();
  const auto epsilon = static_cast<float>(params.epsilon());
  const std::vector<ValueId> inputs = op.Inputs();
  Outputs outputs(op.stored().output_count, kNoValue);
  if (params.mode() == fb::BatchNormMode::INFERENCE) {
    outputs.back() = op.Add(BatchNorm{epsilon}, inputs);
    return outputs;
  }
  const size_t running = inputs.size() == 5 ? 2 : 0;
  Require(params.mode() == fb::BatchNormMode::TRAINING && inputs.size() == running + 3 &&
              outputs.size() >= running + 3,
          "the mode or the number of inputs or outputs is wrong");
  const Dims axes = SharedAxes(op.type(inputs[1]), params.scale());
  const Outputs computed =
      AddSteps(op, BatchNormTraining{axes, epsilon}, {inputs[0], inputs[1], inputs[2]});
  if (running != 0) UpdateRunningStatistics(op, axes, outputs);
  outputs[running] = computed[1];
  outputs[running + 1] = computed[2];
  outputs.back() = computed[0];
  return outputs;
}

// MegEngine's alpha multiplies the sum of the squares, and not their mean.
Outputs ImportLrn(Source& op) {
  const auto& params = op.Params<fb::Lrn>();
  Require(params.size() % 2 == 1, "the window must be odd, got ", params.size());
  const float alpha = params.alpha() * static_cast<float>(params.size());
  return {op.Add(LocalResponseNorm{params.size(), alpha, params.beta(), params.k()}, op.Inputs())};
}

const Importers kFamily = {
    {"BatchNorm", ImportBatchNorm},
    {"GeneralNorm", ImportGeneralNorm},
    {"GroupNorm", ImportGroupNorm},
    {"InstanceNorm", ImportInstanceNorm},
    {"LRN", ImportLrn},
    {"LayerNorm", ImportLayerNorm},
};

}  // namespace
}  // namespace relite::mge
