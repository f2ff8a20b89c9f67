#include "lite/formats/mge/layouts.h"

#include "dnn/ops/pad.h"
#include "dnn/ops/reshape.h"
#include "dnn/ops/slice.h"
#include "lite/formats/mge/codes.h"

namespace relite::mge {
namespace {

constexpr std::string_view kImageAxes = "nchw";
constexpr Packing kPlain = {kImageAxes};
constexpr Packing kChannelsLast = {"nhwc"};
constexpr Packing Blocks(int64_t size) { return {"nChwc", size}; }

std::array<Packing, 2> PackingsOf(fb::Format format) {
  using enum fb::Format;
  const auto both = [](const Packing& packing) { return std::array{packing, packing}; };
  switch (format) {
    case NCHW:
      return both(kPlain);
    case NHWC:
      return both(kChannelsLast);
    case NHWCD4:
      return both({"nhCwc", 4});
    case CHWN4:
      return both({"Chwnc", 4});
    case NCHW4:
    case NCHW44:
    case NCHW44_DOT:
      return both(Blocks(4));
    case NCHW8:
    case NCHW88:
      return both(Blocks(8));
    case NCHW32:
      return both(Blocks(32));
    case NCHW64:
      return both(Blocks(64));
    case NCHW4_NCHW32:
      return {Blocks(4), Blocks(32)};
    case NCHW32_NCHW4:
      return {Blocks(32), Blocks(4)};
    case NCHW4_NCHW:
      return {Blocks(4), kPlain};
    case NCHW4_NHWC:
      return {Blocks(4), kChannelsLast};
    case NHWC_NCHW:
      return {kChannelsLast, kPlain};
    case NHWC_NCHW4_IC_SMALL:
      return {kChannelsLast, Blocks(4)};
    case NCHW_NCHW4_IC_SMALL:
      return {kPlain, Blocks(4)};
    default:
      UnsupportedChoice("layout", format, fb::EnumNameFormat);
  }
}

// The axes N, H and W keep their extents, which may be known only when the model is planned.
ValueId ReshapeChannels(Source& op, ValueId x, const Dims& shape) {
  return op.Add(Reshape{.zero_copies = true}, {x, op.IntVector(shape)});
}

// The packing of the first input that has an image.
std::optional<Packing> PackingOfInputs(Source& op) {
  for (size_t i = 0; op.has_input(i); ++i) {
    if (op.InputForm(i).image != kNoValue) return op.InputForm(i).packing;
  }
  return std::nullopt;
}

// Whether the images broadcast as the packed operands do. A single block would repeat.
bool BroadcastAlike(Source& op, const Packing& packing) {
  std::vector<int64_t> channels;
  for (size_t i = 0; op.has_input(i); ++i) {
    const Form& form = op.InputForm(i);
    const TensorType type = op.type(op.Input(i));
    if (type.is_known() && type.count() == 1 && type.rank() <= kPlain.rank()) continue;
    if (form.image != kNoValue && form.packing == packing) {
      channels.push_back(op.type(form.image).shape[1]);
    } else if (type.is_known() && type.rank() == packing.rank() &&
               (!packing.is_blocked() || type.shape.back() == packing.block)) {
      channels.push_back(packing.Extent(type.shape, 'c'));
    } else {
      return false;
    }
  }
  return !packing.is_blocked() || channels.size() == 1 ||
         std::ranges::all_of(channels,
                             [&](int64_t n) { return n != kUnknown && n == channels[0]; });
}

// The image's axis that a packed one runs along, unless that is the inside of a block.
std::optional<int> ImageAxis(const Packing& packing, int64_t axis) {
  if (axis < -packing.rank() || axis >= packing.rank()) return std::nullopt;
  const char letter = packing.axes[NormalizeAxis(axis, packing.rank())];
  if (letter == 'c' && packing.is_blocked()) return std::nullopt;
  return letter == 'C' ? 1 : static_cast<int>(kImageAxes.find(letter));
}

bool RunsOnImages(Source& op, const Packing& packing) {
  const std::string_view name = op.stored().kind.name;
  if (name == "Reduce") {
    const int32_t axis = op.Params<fb::Reduce>().axis();
    return !op.has_input(1) && axis != 1 && ImageAxis(packing, axis) == axis;
  }
  return (name == "Elemwise" || name == "ElemwiseMultiType" || name == "TypeCvt" ||
          name == "PowC") &&
         BroadcastAlike(op, packing);
}

ValueId Converted(Source& op, ValueId x) {
  std::optional<Coding> from = op.InputForm(0).coding;
  const std::optional<Coding> to = StatedCoding(op);
  if (!to) return x;
  if (!from && op.dtype(x) == DType::kU8) from = Coding{.dtype = DType::kU8, .zero_point = 128};
  return Recode(op, x, from, *to);
}

Outputs ImportRelayoutFormat(Source& op) {
  const auto& params = op.Params<fb::RelayoutFormat>();
  if (static_cast<size_t>(params.mode()) >= EnumNames(RelayoutFormat::Mode{}).size())
    UnsupportedChoice("mode", params.mode(), fb::EnumNameRelayoutMode);
  const RelayoutFormat relayout = {static_cast<RelayoutFormat::Mode>(params.mode()),
                                   params.output_channels(), params.groups()};
  const auto [from, to] = relayout.Packings(op.Rank(op.Input(0)));
  if (!from.Has('n') || relayout.groups != 1)
    return {op.Add(relayout, {Converted(op, op.Input(0))})};

  ValueId image = Converted(op, ImageInput(op, 0, from));
  if (relayout.channels != 0 && from.is_blocked() && !to.is_blocked()) {
    image = op.Add(
        Slice{}, {image, op.IntVector({0}), op.IntVector({relayout.channels}), op.IntVector({1})});
  } else if (!from.is_blocked()) {
    const std::optional<Coding> stated = StatedCoding(op);
    image = PadChannels(op, image, to.block, stated ? stated : op.InputForm(0).coding);
  }
  return {PackedOutput(op, image, to)};
}

const Importers kFamily = {{"RelayoutFormat", ImportRelayoutFormat}};

}  // namespace

Packing InputPacking(fb::Format format) { return PackingsOf(format)[0]; }
Packing OutputPacking(fb::Format format) { return PackingsOf(format)[1]; }

ValueId Rearrange(Source& op, ValueId x, std::string_view from, std::string_view to) {
  Require(op.Rank(x) == std::ssize(from), "expected ", from.size(), " axes in this layout, got ",
          op.type(x));
  Dims order;
  for (const char letter : to) {
    if (const size_t axis = from.find(letter); axis != std::string_view::npos)
      order.push_back(static_cast<int64_t>(axis));
  }
  return std::ranges::is_sorted(order) ? x : op.Add(Transpose{order}, {x});
}

ValueId ImageInput(Source& op, size_t index, const Packing& packing, int64_t channels) {
  ValueId x = op.Input(index);
  if (packing == kPlain) return x;
  Form& form = op.InputForm(index);
  if (form.image != kNoValue && form.packing == packing) return form.image;
  if (packing.is_blocked()) {
    x = Rearrange(op, x, packing.axes, "nhwCc");
    Require(MayEqual(op.type(x).shape.back(), packing.block), "expected blocks of ", packing.block,
            " channels, got ", op.type(op.Input(index)));
    x = Rearrange(op, ReshapeChannels(op, x, {0, 0, 0, channels}), "nhwc", kImageAxes);
  } else {
    x = Rearrange(op, x, packing.axes, kImageAxes);
  }
  form.image = x;
  form.packing = packing;
  return x;
}

ValueId PackedOutput(Source& op, ValueId image, const Packing& packing) {
  if (packing == kPlain) return image;
  op.OutputForm().image = image;
  op.OutputForm().packing = packing;
  if (!packing.is_blocked()) return Rearrange(op, image, kImageAxes, packing.axes);
  const ValueId pixels = Rearrange(op, image, kImageAxes, "nhwc");
  const int64_t channels = op.type(pixels).shape.back();
  const int64_t blocks = channels == kUnknown ? -1 : channels / packing.block;
  Require(channels == kUnknown || (blocks > 0 && channels % packing.block == 0), channels,
          " channels do not fill blocks of ", packing.block);
  return Rearrange(op, ReshapeChannels(op, pixels, {0, 0, 0, blocks, packing.block}), "nhwCc",
                   packing.axes);
}

ValueId PadChannels(Source& op, ValueId image, int64_t block, const std::optional<Coding>& coding) {
  Require(op.Rank(image) == kPlain.rank(), "expected an image, got ", op.type(image));
  const int64_t known = op.type(image).shape[1];
  if (block == 1 || (known != kUnknown && known % block == 0)) return image;
  const ValueId channels = known != kUnknown ? op.IntVector({known}) : op.Add(Shape{1, 2}, {image});
  const ValueId missing = op.Apply(
      Elemwise::Mode::kMod, {op.Apply(Elemwise::Mode::kNegate, {channels}), op.IntVector({block})});
  return op.Add(Pad{}, {image, op.Add(Concat{}, {op.IntVector({0}), missing}),
                        coding ? ZeroPointOf(op, *coding) : kNoValue, op.IntVector({1})});
}

Outputs ImportInAnyLayout(Importers::Importer importer, Source& op) {
  const std::optional<Packing> packing = PackingOfInputs(op);
  if (packing && op.stored().kind.name == "Concat") {
    if (const std::optional<int> axis = ImageAxis(*packing, op.Params<fb::Axis>().axis())) {
      std::vector<ValueId> images;
      for (size_t i = 0; op.has_input(i); ++i) images.push_back(ImageInput(op, i, *packing));
      op.OutputForm().coding = op.InputForm(0).coding;
      return {PackedOutput(op, op.Add(Concat{*axis}, images), *packing)};
    }
  }
  if (!packing || !RunsOnImages(op, *packing)) return ImportWithCodings(importer, op);
  for (size_t i = 0; op.has_input(i); ++i) {
    const TensorType type = op.type(op.Input(i));
    if (type.ranked && type.rank() == packing->rank())
      op.ReplaceInput(i, ImageInput(op, i, *packing));
  }
  return {PackedOutput(op, ImportWithCodings(importer, op).front(), *packing)};
}

}  // namespace relite::mge
