// Convolutions.
#include <limits>

#include "dnn/ops/conv.h"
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

// Reverses the last `count` axes.
ValueId Flip(Source& op, ValueId filter, int count) {
  Dims axes;
  for (int axis = -count; axis < 0; ++axis) axes.push_back(axis);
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

ValueId Convolve(Source& op, const Geometry& geometry) {
  const ValueId x = op.Input(0);
  ValueId filter = op.Input(1);
  op.NeedFloat(x);
  Conv conv = {geometry.window};
  if (geometry.grouped) {
    const TensorType stored = op.type(filter);
    filter = op.ReshapeTo(MergeGroups(stored, geometry), filter);
    conv.groups = stored.shape[0];
  }
  if (geometry.flipped) filter = Flip(op, filter, geometry.spatial_rank());
  return op.Add(conv, {x, filter});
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

const Importers kFamily = {
    {"ConvBiasForward", ImportConvBias},
    {"Convolution", ImportConvolution<fb::Convolution>},
    {"Convolution3D", ImportConvolution<fb::Convolution3D>},
    {"ConvolutionBackwardFilter", ImportBackwardFilter},
};

}  // namespace
}  // namespace relite::mge
