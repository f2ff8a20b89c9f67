#include "dnn/ops/conv_variants.h"

namespace relite {
namespace {

const RegisterOps<BatchConv, ConvPool, SeparableConv, RegionConv, RegionConvBackwardData> kOps;

// With the first `count` axes as one.
Dims Merged(const Dims& shape, int count) {
  Dims merged = shape.Sub(count - 1, shape.size());
  merged[0] = ElementCount(shape.Sub(0, count));
  return merged;
}

void RequireLabels(const TensorType& labels, const TensorType& image) {
  TensorType expected = {labels.dtype, image.shape.Sub(1, image.rank())};
  expected.shape[0] = image.shape[0];
  Require(IsInteger(labels.dtype) && MayEqual(labels, expected),
          "expected one integer label for each pixel of ", image, ", got ", labels);
}

}  // namespace

TensorType BatchConv::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Operand& filters = inputs[1];
  const int leading = filters.rank() - x.rank();
  Require(x.rank() >= 3 && (leading == 1 || leading == 2) && MayEqual(filters.shape[0], x.shape[0]),
          "expected a filter for each image of ", x.type(), ", got ", filters.type());
  Conv conv = {window, leading == 2 ? filters.shape[1] : 1, activation};
  std::vector<Operand> plain(inputs.begin(), inputs.end());
  plain[1] = Operand::Of({filters.dtype, Merged(filters.shape.Sub(1, filters.rank()), leading)});
  if (conv.groups == kUnknown) {
    conv.groups = 1;
    plain[1].shape[1] = kUnknown;
  }
  return conv.Infer(plain);
}

// The images become the groups of one image.
Recipe BatchConv::Expand(Operands inputs) const {
  const Dims& filters = inputs[1].shape;
  const int rank = inputs[0].rank();
  const int leading = filters.size() - rank;
  Dims joined = inputs[0].shape;
  const int64_t batch = std::exchange(joined[0], 1);
  joined[1] = CheckedMul(joined[1], batch);

  Recipe recipe(inputs);
  Recipe::Id y =
      recipe.Add(Conv{window, ElementCount(filters.Sub(0, leading))},
                 {recipe.ReshapeTo(joined, 0), recipe.ReshapeTo(Merged(filters, leading + 1), 1)});
  Dims shape = recipe.values[y].shape;
  shape[0] = batch;
  shape[1] /= batch;
  y = recipe.ReshapeTo(shape, y);
  if (inputs.has(kBiasInput)) {
    Dims per_channel = Dims::Filled(rank, 1);
    per_channel[1] = shape[1];
    y = recipe.Apply(Elemwise::Mode::kAdd, {y, recipe.ReshapeTo(per_channel, kBiasInput)});
  }
  if (inputs.has(kResidualInput)) y = recipe.Apply(Elemwise::Mode::kAdd, {y, kResidualInput});
  recipe.results = {recipe.Activate(activation, y)};
  return recipe;
}

double BatchConv::Flops(Operands inputs, Operands outputs) const {
  const Dims& filters = inputs[1].shape;
  const Dims one_sum = filters.Sub(filters.size() - inputs[0].rank() + 1, filters.size());
  return 2.0 * outputs[0].count() * ElementCount(one_sum);
}

Recipe ConvPool::Expand(Operands inputs) const {
  Recipe recipe(inputs);
  const Recipe::Id bias = inputs.has(kBiasInput) ? kBiasInput : Recipe::kAbsent;
  recipe.results = {recipe.Add(pool, {recipe.Add(conv, {0, 1, bias})})};
  return recipe;
}

double ConvPool::Flops(Operands inputs, Operands) const {
  return conv.Flops(inputs, std::array{Operand::Of(conv.Infer(inputs))});
}

Recipe SeparableConv::Expand(Operands inputs) const {
  const Dims& rows = inputs[1].shape;
  const Dims& columns = inputs[2].shape;
  Require(rows.size() == 4 && columns.size() == 4 && rows[2] == 1 &&
              rows.Sub(0, 3) == columns.Sub(0, 3),
          "expected two filters of shape (OC, C, 1, taps), got ", inputs[1].type(), " and ",
          inputs[2].type());
  Recipe recipe(inputs);
  const Recipe::Id upright = recipe.Add(Transpose{{0, 1, 3, 2}}, {2});
  recipe.results = {recipe.Add(conv, {0, recipe.Apply(Elemwise::Mode::kMul, {1, upright})})};
  return recipe;
}

double SeparableConv::Flops(Operands inputs, Operands outputs) const {
  return conv.Flops(inputs, outputs) * inputs[2].shape[3];
}

TensorType RegionConv::Infer(Operands inputs) const {
  const TensorType y = Unrestricted().Infer(Operands(inputs.data(), 2));
  RequireLabels(inputs[kInputLabels], inputs[0]);
  RequireLabels(inputs[kOutputLabels], y);
  return y;
}

TensorType RegionConvBackwardData::Infer(Operands inputs) const {
  const Operand& gradient = inputs[0];
  const Operand& filter = inputs[1];
  const Operand& labels = inputs[RegionConv::kInputLabels];
  Require(filter.rank() >= 3 && labels.rank() == filter.rank() - 1 && forward.groups > 0,
          "the labels ", labels.type(), " do not suit the filter ", filter.type(), " in ",
          forward.groups, " groups");
  TensorType x = {gradient.dtype,
                  {labels.shape[0], ElementCount({filter.shape[1], forward.groups})}};
  for (int axis = 1; axis < labels.rank(); ++axis) x.shape.push_back(labels.shape[axis]);
  const TensorType expected =
      forward.Infer(std::array{Operand::Of(x), filter, labels, inputs[RegionConv::kOutputLabels]});
  Require(MayEqual(gradient.type(), expected), "expected a gradient of ", expected, ", got ",
          gradient.type());
  return x;
}

}  // namespace relite
