// Convolutions.
#include <limits>

#include "dnn/ops/conv.h"
#include "dnn/ops/conv_transpose.h"
#include "dnn/ops/conv_variants.h"
#include "dnn/ops/generate.h"
#include "dnn/ops/local_share.h"
#include "dnn/ops/mask_conv.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/sample.h"
#include "dnn/ops/slice.h"
#include "lite/formats/mge/codes.h"
#include "lite/formats/mge/integer_products.h"
#include "lite/formats/mge/layouts.h"

namespace relite::mge {
namespace {

// What the parameter tables of all convolutions have in common.
struct Geometry {
  Window window;
  bool grouped;  // The filter has a leading axis of groups.
  bool flipped;  // A true convolution, not a cross-correlation.
  fb::Format format;

  int spatial_rank() const { return window.stride.size(); }
};

template <typename Params>
Geometry GeometryOf(const Params& p) {
  Require(p.sparse() <= fb::Grouping::GROUP && p.mode() <= fb::FilterOrder::CONVOLUTION,
          "the grouping or the mode is unknown");
  Window window;
  if constexpr (requires { p.pad_d(); }) {
    if (p.format() != fb::Format::NHWC) NeedPlainLayout(p.format());
    window = {{p.stride_d(), p.stride_h(), p.stride_w()},
              {p.dilate_d(), p.dilate_h(), p.dilate_w()},
              {p.pad_d(), p.pad_h(), p.pad_w()}};
  } else {
    window = {{p.stride_h(), p.stride_w()}, {p.dilate_h(), p.dilate_w()}, {p.pad_h(), p.pad_w()}};
  }
  window.pad_end = window.pad_begin;
  return {window, p.sparse() == fb::Grouping::GROUP, p.mode() == fb::FilterOrder::CONVOLUTION,
          p.format()};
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

// A stored filter's axes: G, O and I count groups, outputs and inputs, or blocks of them.
std::string FilterAxes(const Geometry& geometry, int rank) {
  const std::string groups = geometry.grouped ? "G" : "";
  const int rest = rank - static_cast<int>(groups.size());
  switch (geometry.format) {
    using enum fb::Format;
    case NHWC:
      return groups + "OhwI";
    case CHWN4:
      return groups + "IhwOi";
    case NHWCD4:
      if (geometry.grouped && rest == 4) return "GOhwg";
      return groups + (rest == 5 ? "OhwIo" : "OhwIoi");
    case NCHW44:
    case NCHW44_DOT:
    case NCHW88:
      if (rest == 5) return geometry.grouped ? "GOIhwg" : "OhwIo";
      return groups + (geometry.format == NCHW44_DOT ? "OIhwoi" : "OIhwio");
    default:
      return groups + "OIhwi";
  }
}

Filter UnpackedFilter(Source& op, ValueId stored, const Geometry& geometry) {
  const TensorType type = op.type(stored);
  if (!type.is_known()) Unsupported("a packed filter whose shape is not known at load time");
  const std::string axes = FilterAxes(geometry, type.rank());
  const ValueId ordered = Rearrange(op, stored, axes, "GgOoIihw");
  const auto extent = [&](char letter) { return Packing{axes}.Extent(type.shape, letter); };
  return {
      op.ReshapeTo({CheckedMul(extent('g'), extent('o')), extent('i'), extent('h'), extent('w')},
                   ordered),
      extent('g')};
}

// One group that does the work of all, for where only the plan knows their number: the filter of
// each group, with zeros for the channels of the others.
ValueId BlockDiagonal(Source& op, ValueId grouped, const Geometry& geometry) {
  const int rank = geometry.spatial_rank() + 3;
  Require(op.Rank(grouped) == rank, op.type(grouped), " is not a grouped filter");
  const auto extents = [&](int begin, int end) { return op.Add(Shape{begin, end}, {grouped}); };
  const ValueId count = op.ReshapeTo({}, extents(0, 1));
  const ValueId groups = op.Add(Range{}, {op.ScalarLike(count, 0), count, op.ScalarLike(count, 1)});
  const auto along = [&](int axis) {
    Dims shape = Dims::Filled(rank + 1, 1);
    shape[axis] = -1;
    return op.ReshapeTo(shape, groups);
  };
  const ValueId spread =
      op.Apply(Elemwise::Mode::kSelect,
               {op.Apply(Elemwise::Mode::kEqual, {along(0), along(2)}),
                op.Add(Unsqueeze{.axes = {2}}, {grouped}), op.ScalarLike(grouped, 0)});
  const ValueId channels = op.Apply(Elemwise::Mode::kMul, {extents(1, 3), count});
  return op.Add(Reshape{}, {spread, op.Add(Concat{}, {channels, extents(3, rank)})});
}

// That of a cross-correlation in NCHW, without an axis of groups.
Filter PlainFilter(Source& op, ValueId stored, const Geometry& geometry) {
  Filter filter = {stored};
  if (geometry.format != fb::Format::NCHW) {
    filter = UnpackedFilter(op, stored, geometry);
  } else if (geometry.grouped && !op.type(stored).is_known() && IsFloat(op.dtype(stored))) {
    filter = {BlockDiagonal(op, stored, geometry)};
  } else if (geometry.grouped) {
    const TensorType type = op.type(stored);
    filter = {op.ReshapeTo(MergeGroups(type, geometry), stored), type.shape[0]};
  }
  if (geometry.flipped) filter.value = Flip(op, filter.value, geometry.spatial_rank());
  return filter;
}

// A network's first layer can read plain images and write blocks.
ValueId InputImage(Source& op, const Geometry& geometry, const Filter& filter) {
  if (geometry.format == fb::Format::NCHW) return op.Input(0);
  const Packing packing = InputPacking(geometry.format);
  if (packing.is_blocked() && op.Rank(op.Input(0)) == 4) return op.Input(0);
  return ImageInput(op, 0, packing, CheckedMul(op.type(filter.value).shape[1], filter.groups));
}

// A tracker's filter is computed from an input, so that only the plan knows its number of groups.
// Conv needs that at load, and BatchConv does not.
ValueId ConvolveByComputedGroups(Source& op, const Geometry& geometry) {
  const ValueId x = op.Input(0);
  const int rank = geometry.spatial_rank();
  const ValueId filter = geometry.flipped ? Flip(op, op.Input(1), rank) : op.Input(1);
  Require(op.Rank(filter) == rank + 3, op.type(filter), " is not a grouped filter");
  const ValueId for_each_image =
      op.Add(Concat{}, {op.Add(Shape{0, 1}, {x}), op.IntVector(Dims::Filled(rank + 3, 1))});
  return op.Add(BatchConv{geometry.window}, {x, op.Add(Broadcast{}, {filter, for_each_image})});
}

// Inputs: x, the filter, and perhaps the bias and z. Either can be a shortcut of the output's
// shape.
ValueId Convolve(Source& op, const Geometry& geometry, const Activation& activation = {}) {
  if (geometry.grouped && geometry.format == fb::Format::NCHW &&
      op.dtype(op.Input(0)) == DType::kF32 && !op.type(op.Input(1)).is_known()) {
    ValueId y = ConvolveByComputedGroups(op, geometry);
    for (size_t i = 2; i < 4 && op.has_input(i); ++i)
      y = op.Apply(Elemwise::Mode::kAdd, {y, op.Input(i)});
    return op.Activate(activation, y);
  }
  const Filter filter = PlainFilter(op, op.Input(1), geometry);
  const ValueId x = InputImage(op, geometry, filter);
  const Packing packing = OutputPacking(geometry.format);
  const auto addend = [&](size_t index) {
    return op.has_input(index) ? ImageInput(op, index, packing) : kNoValue;
  };
  const ValueId bias = addend(2);
  const ValueId z = addend(3);
  if (!IsFloat(op.dtype(x))) {
    const Conv conv = {geometry.window, filter.groups, activation};
    return PackedOutput(op, ConvolveIntegers(op, {conv, x, filter.value, bias, z}), packing);
  }
  ValueId y = op.Add(Conv{geometry.window, filter.groups}, {x, filter.value});
  for (const ValueId term : {bias, z}) {
    if (term != kNoValue) y = op.Apply(Elemwise::Mode::kAdd, {y, term});
  }
  return PackedOutput(op, op.Activate(activation, y), packing);
}

template <typename Params>
Outputs ImportConvolution(Source& op) {
  Require(!op.has_input(2), "expected 2 inputs");
  return {Convolve(op, GeometryOf(op.Params<Params>()))};
}

// In NDHWC, the filter too has its input channels last.
Filter VolumeFilter(Source& op, ValueId stored, Geometry geometry) {
  geometry.format = fb::Format::NCHW;
  return PlainFilter(op, Rearrange(op, stored, geometry.grouped ? "GOdhwI" : "OdhwI", "GOIdhw"),
                     geometry);
}

Outputs ImportVolumeConvolution(Source& op) {
  const Geometry geometry = GeometryOf(op.Params<fb::Convolution3D>());
  if (geometry.format == fb::Format::NCHW) return ImportConvolution<fb::Convolution3D>(op);
  const Filter filter = VolumeFilter(op, op.Input(1), geometry);
  const ValueId x = Rearrange(op, op.Input(0), "ndhwc", "ncdhw");
  const ValueId y = op.Add(Conv{geometry.window, filter.groups}, {x, filter.value});
  return {Rearrange(op, y, "ncdhw", "ndhwc")};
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
  return {Convolve(op, GeometryOf(params), ActivationOf(params.nonlinearity()))};
}

// MegEngine has it only for codes. It runs on their real values.
Outputs ImportBatchConvBias(Source& op) {
  const auto& params = op.Params<fb::BatchConvBias>();
  const Geometry geometry = GeometryOf(params);
  ValueId filters = DecodeInput(op, 1);
  if (geometry.format == fb::Format::NCHW4) {
    const std::string outer = geometry.grouped ? "NGO" : "NO";
    filters = Rearrange(op, filters, outer + "Ihwi", "NGOhwIi");
    Dims merged = Dims::Filled(op.Rank(filters) - 1, 0);
    merged.back() = -1;
    filters = op.Add(Reshape{.zero_copies = true}, {filters, op.IntVector(merged)});
    filters = Rearrange(op, filters, outer + "hwI", "NGOIhw");
  } else {
    NeedPlainLayout(geometry.format);
  }
  if (geometry.flipped) filters = Flip(op, filters, 2);
  const Packing packing = InputPacking(geometry.format);
  const auto real = [&](size_t index) {
    return Decode(op, ImageInput(op, index, packing), op.InputForm(index).coding);
  };
  ValueId y = op.Add(BatchConv{geometry.window}, {real(0), filters});
  for (const size_t addend : {2, 3}) {
    if (op.has_input(addend)) y = op.Apply(Elemwise::Mode::kAdd, {y, real(addend)});
  }
  y = op.Activate(ActivationOf(params.nonlinearity()), y);
  const std::optional<Coding> coding = StatedCoding(op);
  if (!coding) Unsupported("a result that is not quantized");
  return {PackedOutput(op, Encode(op, y, *coding), packing)};
}

Outputs ImportBackwardFilter(Source& op) {
  const Geometry geometry = GeometryOf(op.Params<fb::Convolution>());
  NeedPlainLayout(geometry.format);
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
  const Packing packing = InputPacking(geometry.format);
  std::vector<ValueId> inputs = {ImageInput(op, 1, packing), filter.value};
  if (op.has_input(2)) {
    inputs.insert(inputs.end(),
                  {kNoValue, op.Add(Shape{.begin = 2}, {ImageInput(op, 2, packing)})});
  }
  const ConvTranspose transposed = {geometry.window, filter.groups};
  const ValueId y = IsFloat(op.dtype(filter.value)) ? op.Add(transposed, inputs)
                                                    : SpreadIntegers(op, transposed, inputs);
  return {PackedOutput(op, y, OutputPacking(geometry.format))};
}

Outputs ImportVolumeBackwardData(Source& op) {
  const Geometry geometry = GeometryOf(op.Params<fb::Convolution3D>());
  if (geometry.format == fb::Format::NCHW) return ImportBackwardData<fb::Convolution3D>(op);
  const Filter filter = VolumeFilter(op, op.Input(0), geometry);
  std::vector<ValueId> inputs = {Rearrange(op, op.Input(1), "ndhwc", "ncdhw"), filter.value};
  if (op.has_input(2)) inputs.insert(inputs.end(), {kNoValue, op.Add(Shape{1, 4}, {op.Input(2)})});
  const ValueId y = op.Add(ConvTranspose{geometry.window, filter.groups}, inputs);
  return {Rearrange(op, y, "ncdhw", "ndhwc")};
}

Outputs ImportLocalShare(Source& op) {
  const auto& params = op.Params<fb::LocalShare>();
  const Geometry geometry = GeometryOf(params);
  NeedPlainLayout(geometry.format);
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

// GroupLocal differs by its filter's rank alone.
Outputs ImportLocal(Source& op) {
  const Geometry geometry = GeometryOf(op.Params<fb::Convolution>());
  NeedPlainLayout(geometry.format);
  const ValueId filter = geometry.flipped ? Flip(op, op.Input(1), 2, 1) : op.Input(1);
  return {op.Add(LocalShare{geometry.window, /*unshared=*/true}, {op.Input(0), filter})};
}

template <bool kBackward>
Outputs ImportRegionRestricted(Source& op) {
  const Geometry geometry = GeometryOf(op.Params<fb::Convolution>());
  NeedPlainLayout(geometry.format);
  const Filter filter = PlainFilter(op, op.Input(kBackward ? 0 : 1), geometry);
  const RegionConv conv = {geometry.window, filter.groups};
  // The labels already tell the shape that a fifth input would.
  if (kBackward && op.has_input(4)) op.Input(4);
  return {op.Add(kBackward ? Op(RegionConvBackwardData{conv}) : Op(conv),
                 {op.Input(kBackward ? 1 : 0), filter.value, op.Input(2), op.Input(3)})};
}

Outputs ImportMaskConvolution(Source& op) {
  const Geometry geometry = GeometryOf(op.Params<fb::Convolution>());
  NeedPlainLayout(geometry.format);
  op.NeedFloat(op.Input(1));
  const Filter filter = PlainFilter(op, op.Input(1), geometry);
  return {
      op.Add(MaskConv{geometry.window, filter.groups}, {op.Input(0), filter.value, op.Input(2)})};
}

Outputs ImportDeformableConv(Source& op) {
  const Geometry geometry = GeometryOf(op.Params<fb::Convolution>());
  NeedPlainLayout(geometry.format);
  if (geometry.flipped) Unsupported("mode CONVOLUTION");
  const Filter filter = PlainFilter(op, op.Input(1), geometry);
  return {op.Add(DeformConv{geometry.window, filter.groups, 0},
                 {op.Input(0), filter.value, op.Input(2), kNoValue, op.Input(3)})};
}

Outputs ImportMaskPropagate(Source& op) {
  const auto& p = op.Params<fb::MaskPropagate>();
  const Dims pad = {p.pad_h(), p.pad_w()};
  const Window window = {{p.stride_h(), p.stride_w()}, {p.dilate_h(), p.dilate_w()}, pad, pad};
  return {op.Add(MaskPropagate{{p.kernel_h(), p.kernel_w()}, window}, {op.Input(0)})};
}

const Importers kFamily = {
    {"BatchConvBiasForward", ImportBatchConvBias},
    {"ConvBiasForward", ImportConvBias},
    {"Convolution", ImportConvolution<fb::Convolution>},
    {"Convolution3D", ImportVolumeConvolution},
    {"Convolution3DBackwardData", ImportVolumeBackwardData},
    {"ConvolutionBackwardData", ImportBackwardData<fb::Convolution>},
    {"ConvolutionBackwardFilter", ImportBackwardFilter},
    {"GroupLocal", ImportLocal},
    {"Local", ImportLocal},
    {"DeformableConvForward", ImportDeformableConv},
    {"LocalShareForward", ImportLocalShare},
    {"MaskConvolution", ImportMaskConvolution},
    {"MaskPropagate", ImportMaskPropagate},
    {"RegionRestrictedConvolution", ImportRegionRestricted<false>},
    {"RegionRestrictedConvolutionBackwardData", ImportRegionRestricted<true>},
};

}  // namespace
}  // namespace relite::mge
