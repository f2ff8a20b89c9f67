// Resizing.
#include "dnn/ops/resize.h"
#include "lite/formats/onnx/source.h"

namespace relite::onnx {
namespace {

// `names` are those of the enum's first members, in their order.
template <typename Enum>
Enum Choice(Source& node, std::string_view attribute, std::span<const std::string_view> names) {
  const std::string_view given = node.String(attribute).value_or(names.front());
  const auto found = std::ranges::find(names, given);
  if (found == names.end()) Unsupported(attribute, " = ", Quoted(given));
  return static_cast<Enum>(found - names.begin());
}

// Opset 10 has scales only, and does not say how a position is rounded when an axis shrinks.
Outputs ImportFirstResize(Source& node, Resize::Mode mode) {
  const ValueId scales = node.Input(1);
  if (mode == Resize::Mode::kNearest) {
    const Tensor known = node.constant(scales);
    const bool enlarges = known && known.dtype() == DType::kF32 &&
                          std::ranges::all_of(std::span(known.data<float>(), known.count()),
                                              [](float scale) { return scale >= 1; });
    if (!enlarges) Unsupported("nearest-neighbour scales that may be below 1 in opset 10");
  }
  const Resize resize = {mode, Resize::Coordinates::kAsymmetric, Resize::Rounding::kFloor,
                         Resize::Target::kScales};
  return {node.Add(resize, {node.Input(0), scales})};
}

// Opsets 11 and 12 leave an input out by making it empty.
bool IsGiven(Source& node, size_t input) {
  const ValueId value = node.OptionalInput(input);
  return value != kNoValue && node.type(value).count() != 0;
}

Outputs ImportResize(Source& node) {
  using Target = Resize::Target;
  constexpr auto kPolicies =
      std::to_array<std::string_view>({"stretch", "not_larger", "not_smaller"});
  constexpr std::array kTargets = {Target::kSizes, Target::kSizesAtMost, Target::kSizesAtLeast};
  constexpr auto kCoordinates = EnumNames(Resize::Coordinates{});
  constexpr auto kStandardCoordinates =
      static_cast<size_t>(Resize::Coordinates::kAsymmetricFloat32);

  const auto mode = Choice<Resize::Mode>(node, "mode", EnumNames(Resize::Mode{}));
  const ValueId x = node.Input(0);
  if (mode != Resize::Mode::kNearest)
    node.NeedFloat(x);  // The standard gives no rule for rounding.
  if (node.opset() < 11) return ImportFirstResize(node, mode);
  if (node.Flag("antialias")) Unsupported("antialiasing");
  // These two serve only tf_crop_and_resize.
  node.OptionalInput(1);
  node.Ignore("extrapolation_value");

  const bool by_scales = IsGiven(node, 2);
  Require(by_scales != IsGiven(node, 3), "expected either scales or sizes");
  const Target policy = kTargets[Choice<size_t>(node, "keep_aspect_ratio_policy", kPolicies)];
  const Resize resize = {
      .mode = mode,
      .coordinates =
          Choice<Resize::Coordinates>(node, "coordinate_transformation_mode",
                                      std::span(kCoordinates).first(kStandardCoordinates)),
      .rounding = Choice<Resize::Rounding>(node, "nearest_mode", EnumNames(Resize::Rounding{})),
      .target = by_scales ? Target::kScales : policy,
      .axes = node.PerAxis("axes"),
      .cubic_coefficient = node.Float("cubic_coeff_a").value_or(-0.75f),
      .exclude_outside = node.Flag("exclude_outside"),
  };
  return {node.Add(resize, {x, node.Input(by_scales ? 2 : 3)})};
}

const Importers kFamily = {{"Resize", ImportResize}};

}  // namespace
}  // namespace relite::onnx
