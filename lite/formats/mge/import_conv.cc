// Convolutions.
#include <limits>

#include "dnn/ops/conv.h"
#include "dnn/ops/conv_transpose.h"
#include "dnn/ops/local_share.h"
#include "dnn/ops/mask_conv.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/formats/mge/source.h"

namespace relite::mge {
namespace {

// What the parameter tables of all convolutions have in common.
struct Geometry {
  Window window;
  bool grouped;  // The filter has a leading axis of groups.
  bool flipped;  // A true convolution, not a cross-correlation.

  int spatial_rank() const { return window.stride.size(); }
};

template <typename Params>
Geometry GeometryOf(const Params& p) {
  NeedPlainLayout(p.format());
  Require(p.sparse() <= fb::Grouping::GROUP && p.mode() <= fb::FilterOrder::CONVOLUTION,
          "the grouping or the mode is unknown");
  Window window;
  if constexpr (requires { p.pad_d(); }) {
    window = {{p.stride_d(), p.stride_h(), p.stride_w()},
              {p.dilate_d(), p.dilate_h(), p.dilate_w()},
              {p.pad_d(), p.pad_h(), p.pad_w()}};
  } else {
    window = {{p.stride_h(), p.stride_w()}, {p.dilate_h(), p.dilate_w()}, {p.pad_h(), p.pad_w()}};
  }
  window.pad_end = window.pad_begin;
  return {window, p.sparse() == fb::Grouping::GROUP, p.mode() == fb::FilterOrder::CONVOLUTION};
}

// Reverses `count` axes, which are the last but for `trailing` others.
ValueId Flip(Source& op, ValueId filter, int count, int trailing = 0) {
  Dims axes;
  for (int axis = -count; axis < 0; ++axis) axes.push_back(axis - trailing);
  const ValueId minus_ones = op.IntVector(Dims::Filled(count, -1));
  const ValueId ends = op.IntVector(Dims::Filled(count, std::numeric_limits<int64_t>::min()));
  return op.Add(Slice{}, {filter, minus_ones, ends, op.IntVector(axes), minus_ones});
}

// From (groups, outputs per group, ...) to (outputs, ...).
Dims MergeGroups(const TensorType& filter, const Geometry& geometry) {
  if (!filter.is_known()) Unsupported("a grouped filter whose shape is not known at load time");
  Require(filter.rank() == geometry.spatial_rank() + 3, filter, " is not a grouped filter");
  Dims shape = filter.shape.Sub(1, filter.rank());
  shape[0] = CheckedMul(shape[0], filter.shape[0]);
  return shape;
}

struct Filter {
  ValueId value;
  int64_t groups = 1;
};

// That of a cross-correlation, without an axis of groups.
Filter PlainFilter(Source& op, ValueId stored, const Geometry& geometry) {
  op.NeedFloat(stored);
  Filter filter = {stored};
  if (geometry.grouped) {
    const TensorType type = op.type(stored);
    filter = {op.ReshapeTo(MergeGroups(type, geometry), stored), type.shape[0]};
  }
  if (geometry.flipped) filter.value = Flip(op, filter.value, geometry.spatial_rank());
  return filter;
}

ValueId Convolve(Source& op, const Geometry& geometry) {
  op.NeedFloat(op.Input(0));
  const Filter filter = PlainFilter(op, op.Input(1), geometry);
  return op.Add(Conv{geometry.window, filter.groups}, {op.Input(0), filter.value});
}

template <typename Params>
Outputs ImportConvolution(Source& op) {
  return {Convolve(op, GeometryOf(op.Params<Params>()))};
}

Activation ActivationOf(fb::Nonlinearity nonlinearity) {
  switch (nonlinearity) {
    case fb::Nonlinearity::IDENTITY:
      return {};
    case fb::Nonlinearity::RELU:
      return {Activation::Kind::kRelu};
    case fb::Nonlinearity::SIGMOID:
      return {Activation::Kind::kSigmoid};
    case fb::Nonlinearity::H_SWISH:
      return kHardSwish;
    default:
      UnsupportedChoice("nonlinearity", nonlinearity, fb::EnumNameNonlinearity);
  }
}

Outputs ImportConvBias(Source& op) {
  const auto& params = op.Params<fb::ConvBias>();
  if (params.block_size_or_compute_mode() > 1) Unsupported("a Winograd-transformed filter");
  ValueId y = Convolve(op, GeometryOf(params));
  // The bias and z. Either can be a shortcut of the output's full shape.
  for (const size_t addend : {2, 3}) {
    if (op.has_input(addend)) y = op.Apply(Elemwise::Mode::kAdd, {y, op.Input(addend)});
  }
  return {op.Activate(ActivationOf(params.nonlinearity()), y)};
}

Outputs ImportBackwardFilter(Source& op) {
  const Geometry geometry = GeometryOf(op.Params<fb::Convolution>());
  const ValueId x = op.Input(0);
  const ValueId gradient = op.Input(1);
  const ValueId like = op.Input(2);
  op.NeedFloat(x);
  ValueId filter = kNoValue;
  if (geometry.grouped) {
    const TensorType stored = op.type(like);
    const ValueId shape = op.IntVector(MergeGroups(stored, geometry));
    filter = op.Add(ConvBackwardFilter{geometry.window, stored.shape[0]}, {x, gradient, shape});
    filter = op.ReshapeTo(stored.shape, filter);
  } else {
    filter = op.Add(ConvBackwardFilter{geometry.window}, {x, gradient, op.Add(Shape{}, {like})});
  }
  return {geometry.flipped ? Flip(op, filter, geometry.spatial_rank()) : filter};
}

template <typename Params>
Outputs ImportBackwardData(Source& op) {
  const Geometry geometry = GeometryOf(op.Params<Params>());
  const Filter filter = PlainFilter(op, op.Input(0), geometry);
  std::vector<ValueId> inputs = {op.Input(1), filter.value};
  if (op.has_input(2)) {
    inputs.insert(inputs.end(), {kNoValue, op.Add(Shape{.begin = 2}, {op.Input(2)})});
  }
  return {op.Add(ConvTranspose{geometry.window, filter.groups}, inputs)};
}

Outputs ImportLocalShare(Source& op) {
  const auto& params = op.Params<fb::LocalShare>();
  const Geometry geometry = GeometryOf(params);
  ValueId filter = op.Input(1);
  op.NeedFloat(filter);
  TensorType stated = {op.dtype(filter), Dims::Filled(geometry.grouped ? 7 : 6, kUnknown)};
  stated.shape[stated.rank() - 6] = params.grid_rows();
  stated.shape[stated.rank() - 5] = params.grid_columns();
  Require(MayEqual(stated, op.type(filter)), "expected a filter of ", stated, ", got ",
          op.type(filter));
  if (geometry.flipped) filter = Flip(op, filter, 2, 1);
  return {op.Add(LocalShare{geometry.window}, {op.Input(0), filter})};
}

Outputs ImportMaskConvolution(Source& op) {
  const Geometry geometry = GeometryOf(op.Params<fb::Convolution>());
  const Filter filter = PlainFilter(op, op.Input(1), geometry);
  return {
      op.Add(MaskConv{geometry.window, filter.groups}, {op.Input(0), filter.value, op.Input(2)})};
}

Outputs ImportMaskPropagate(Source& op) {
  const auto& p = op.Params<fb::MaskPropagate>();
  const Dims pad = {p.pad_h(), p.pad_w()};
  const Window window = {{p.stride_h(), p.stride_w()}, {p.dilate_h(), p.dilate_w()}, pad, pad};
  return {op.Add(MaskPropagate{{p.kernel_h(), p.kernel_w()}, window}, {op.Input(0)})};
}

const Importers kFamily = {
    {"ConvBiasForward", ImportConvBias},
    {"Convolution", ImportConvolution<fb::Convolution>},
    {"Convolution3D", ImportConvolution<fb::Convolution3D>},
    {"Convolution3DBackwardData", ImportBackwardData<fb::Convolution3D>},
    {"ConvolutionBackwardData", ImportBackwardData<fb::Convolution>},
    {"ConvolutionBackwardFilter", ImportBackwardFilter},
    {"LocalShareForward", ImportLocalShare},
    {"MaskConvolution", ImportMaskConvolution},
    {"MaskPropagate", ImportMaskPropagate},
};

}  // namespace
}  // namespace relite::mge
