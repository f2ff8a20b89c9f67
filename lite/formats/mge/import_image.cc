// Resampling, colour conversion and other image processing.
#include "dnn/ops/color.h"
#include "dnn/ops/image.h"
#include "dnn/ops/resize.h"
#include "dnn/ops/slice.h"
#include "lite/formats/mge/codes.h"
#include "lite/formats/mge/layouts.h"

namespace relite::mge {
namespace {

// Both enums are in the file's order.
Interpolation ModeOf(fb::Interpolation mode) {
  if (mode > fb::Interpolation::LANCZOS4)
    UnsupportedChoice("mode", mode, fb::EnumNameInterpolation);
  return static_cast<Interpolation>(mode);
}
Border BorderOf(fb::Border border) {
  if (border > fb::Border::CONSTANT) UnsupportedChoice("border", border, fb::EnumNameBorder);
  return static_cast<Border>(border);
}

Outputs ImportResize(Source& op) {
  const auto& params = op.Params<fb::Resize>();
  const Packing packing = InputPacking(params.format());
  ResizeImage resize = {ModeOf(params.mode()), params.format() == fb::Format::NHWC};
  if (packing.is_blocked()) resize.mode = std::min(resize.mode, Interpolation::kLinear);
  return {PackedOutput(op, op.Add(resize, {ImageInput(op, 0, packing), op.Input(1)}), packing)};
}

Outputs ImportResize3D(Source& op) {
  const auto& params = op.Params<fb::Resize3D>();
  if (params.mode() != fb::Interpolation::LINEAR)
    UnsupportedChoice("mode", params.mode(), fb::EnumNameInterpolation);
  if (params.format() != fb::VolumeFormat::NCDHW)
    UnsupportedChoice("layout", params.format(), fb::EnumNameVolumeFormat);
  Resize resize = {.mode = Resize::Mode::kLinear, .axes = {2, 3, 4}};
  if (params.align_corners()) resize.coordinates = Resize::Coordinates::kAlignCorners;
  return {op.Add(resize, {op.Input(0), op.Input(1)})};
}

// A warp that preprocessing was fused into turns bytes into float32, or into signed codes.
ValueId AddWarp(Source& op, Warp warp, fb::Format format, const Outputs& inputs) {
  const std::optional<Coding> from = op.InputForm(0).coding, stated = StatedCoding(op);
  const bool of_bytes = op.dtype(inputs[0]) == DType::kU8;
  const bool to_codes = of_bytes && stated && stated->dtype == DType::kI8;
  warp.to_float = to_codes || (of_bytes && op.stored().output_type == fb::ElementType::Float32);
  warp.like_opencv = format == fb::Format::NHWC && !from;
  ValueId y = op.Add(warp, inputs);
  if (warp.to_float && (from || to_codes)) {
    const double zero_point = from ? from->zero_point : 128;
    y = op.Apply(Elemwise::Mode::kSub, {y, op.ScalarLike(y, zero_point)});
    y = to_codes ? Encode(op, y, {.dtype = DType::kI8})
                 : op.Apply(Elemwise::Mode::kMul, {y, ScaleOf(op, *from)});
  }
  const Packing packing = OutputPacking(format);
  if (packing != InputPacking(format)) y = PadChannels(op, y, packing.block, stated);
  return PackedOutput(op, y, packing);
}

// Inputs: one or more batches of images, the matrices, perhaps indices, and the size.
Outputs ImportWarpPerspective(Source& op) {
  const auto& params = op.Params<fb::WarpPerspective>();
  const Outputs given = op.Inputs();
  Require(given.size() >= 3, "expected at least 3 inputs, got ", given.size());
  const bool is_indexed = given.size() > 3 && op.Rank(given[given.size() - 2]) != 3;
  const size_t matrices = given.size() - (is_indexed ? 3 : 2);
  Outputs images;
  for (size_t i = 0; i < matrices; ++i)
    images.push_back(ImageInput(op, i, InputPacking(params.format())));
  Outputs inputs = {matrices == 1 ? images[0] : op.Add(Concat{}, images), given[matrices],
                    given.back()};
  if (is_indexed) inputs.push_back(given[matrices + 1]);
  const Warp warp = {ModeOf(params.mode()), BorderOf(params.border()), params.border_value()};
  if (matrices == 1) return {AddWarp(op, warp, params.format(), inputs)};
  // Several sources never follow OpenCV.
  return {PackedOutput(op, op.Add(warp, inputs), OutputPacking(params.format()))};
}

Outputs ImportWarpAffine(Source& op) {
  const auto& params = op.Params<fb::WarpAffine>();
  return {AddWarp(op, {ModeOf(params.mode()), BorderOf(params.border()), params.border_value()},
                  params.format(),
                  {ImageInput(op, 0, InputPacking(params.format())), op.Input(1), op.Input(2)})};
}

Outputs ImportRemap(Source& op) {
  const auto& params = op.Params<fb::Remap>();
  const Packing packing = InputPacking(params.format());
  const Remap remap = {ModeOf(params.mode()), BorderOf(params.border()), params.border_value()};
  return {PackedOutput(op, op.Add(remap, {ImageInput(op, 0, packing), op.Input(1)}), packing)};
}

ConvertColor ConversionOf(fb::ColorMode mode) {
  using enum ConvertColor::Format;
  // In the file's order. Whatever their names say, the two YUV modes have blue first, and the two
  // YCrCb modes read NV21.
  constexpr auto kModes = std::to_array<ConvertColor>({
      {kRgb, kGray},       {kBgr, kYuv},        {kYuv, kBgr},        {kGray, kRgb},
      {kRgba, kRgb},       {kRgba, kBgr},       {kRgba, kGray},      {kRgb, kBgr},
      {kBgr, kGray},       {kBgr, kRgb},        {kNv21, kGray},      {kNv21, kRgb},
      {kNv21, kBgr},       {kNv12, kGray},      {kNv12, kRgb},       {kNv12, kBgr},
      {kYv12, kGray},      {kYv12, kRgb},       {kYv12, kBgr},       {kYu12, kGray},
      {kYu12, kRgb},       {kYu12, kBgr},       {kNv21, kRgb},       {kNv21, kBgr},
      {kNv21, kRgb, true}, {kNv21, kBgr, true}, {kNv12, kRgb, true}, {kNv12, kBgr, true},
      {kYv12, kRgb, true}, {kYv12, kBgr, true}, {kYu12, kRgb, true}, {kYu12, kBgr, true},
  });
  if (static_cast<size_t>(mode) >= kModes.size())
    UnsupportedChoice("mode", mode, fb::EnumNameColorMode);
  return kModes[static_cast<size_t>(mode)];
}

Outputs ImportCvtColor(Source& op) {
  return {op.Add(ConversionOf(op.Params<fb::CvtColor>().mode()), {op.Input(0)})};
}

Outputs ImportGaussianBlur(Source& op) {
  const auto& params = op.Params<fb::GaussianBlur>();
  const Packing packing = InputPacking(fb::Format::NHWC);
  const GaussianBlur blur = {{params.kernel_h(), params.kernel_w()},
                             params.sigma_x(),
                             params.sigma_y(),
                             BorderOf(params.border())};
  return {PackedOutput(op, op.Add(blur, {ImageInput(op, 0, packing)}), packing)};
}

Outputs ImportRotate(Source& op) {
  return {op.Add(Rotate{{1, 2}, op.Params<fb::Rotate>().clockwise()}, {op.Input(0)})};
}

Outputs ImportFlip(Source& op) {
  const auto& params = op.Params<fb::Flip>();
  ValueId y = op.Input(0);
  for (const int axis : {1, 2}) {
    if (!(axis == 1 ? params.vertical() : params.horizontal())) continue;
    y = op.Add(Slice{}, {y, op.IntVector({-1}), op.IntVector({INT64_MIN}), op.IntVector({axis}),
                         op.IntVector({-1})});
  }
  return {y};
}

Outputs ImportDctChannelSelect(Source& op) {
  const auto& params = op.Params<fb::DctChannelSelect>();
  Outputs inputs = op.Inputs();
  if (inputs.size() == 3 && op.type(inputs[1]).count() == 0) inputs.resize(1);
  ValueId y = op.Add(BlockDct{params.block_size()}, inputs);
  if (const std::optional<Coding> coding = StatedCoding(op)) y = Encode(op, y, *coding);
  return {PackedOutput(op, y, OutputPacking(params.format()))};
}

const Importers kFamily = {
    {"CvtColor", ImportCvtColor},
    {"DctChannelSelect", ImportDctChannelSelect},
    {"Flip", ImportFlip},
    {"GaussianBlur", ImportGaussianBlur},
    {"Remap", ImportRemap},
    {"Resize", ImportResize},
    {"Resize3D", ImportResize3D},
    {"Rotate", ImportRotate},
    {"WarpAffine", ImportWarpAffine},
    {"WarpPerspective", ImportWarpPerspective},
};

}  // namespace
}  // namespace relite::mge
