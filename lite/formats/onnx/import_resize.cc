// Resizing.
#include "dnn/ops/resize.h"
#include "lite/formats/onnx/choice.h"
#include "lite/formats/onnx/scope.h"
#include "lite/formats/onnx/versions.h"

namespace relite::onnx {
namespace {

using Coordinates = Resize::Coordinates;
using Target = Resize::Target;

// For an enum whose members after `last` are not the standard's.
template <typename Enum>
Enum StandardChoice(Source& node, std::string_view attribute, Enum last) {
  constexpr auto kNames = EnumNames(Enum{});
  return Choice<Enum>(node, attribute, std::span(kNames).first(static_cast<size_t>(last) + 1));
}

// Where a scale gives a fractional size, the standard's older tests align the corners with that
// fraction. PyTorch and ONNX Runtime use the rounded size.
Coordinates CoordinatesOf(Source& node) {
  const Coordinates stated =
      StandardChoice(node, "coordinate_transformation_mode", Coordinates::kTfCropAndResize);
  const bool rounds = MeansWhatRuntimesDo(node.opset(), node.scope().producer());
  return stated == Coordinates::kAlignCorners && rounds ? Coordinates::kAlignLastPixels : stated;
}

Outputs AddResize(Source& node, Resize resize, const std::vector<ValueId>& inputs) {
  // The operator itself would take a shorter list to mean the last axes.
  const TensorType x = node.type(inputs[0]);
  const int64_t count = node.type(inputs[1]).count();
  Require(!resize.axes.empty() || !x.ranked || MayEqual(count, x.rank()),
          "expected a size or scale for each axis of ", x, ", got ", count);
  // The standard leaves integers' rounding open. This is its reference implementation's.
  resize.halves_to_even = true;
  // A scale of 1.2 lies just above its decimal value, so only float32 takes output 6 to input 5.
  if (resize.mode == Resize::Mode::kNearest && resize.target == Target::kScales &&
      resize.coordinates == Coordinates::kAsymmetric) {
    resize.coordinates = Coordinates::kAsymmetricFloat32;
  }
  return {node.Add(resize, inputs)};
}

// Also opset 10's Resize, which does not say how a position is rounded when an axis shrinks. This
// is how ONNX Runtime does it.
Outputs ImportUpsample(Source& node) {
  const bool linear = ChoosesOther(node, "mode", "nearest", "linear");
  const Resize resize = {
      linear ? Resize::Mode::kLinear : Resize::Mode::kNearest, Coordinates::kAsymmetric,
      linear ? Resize::Rounding::kFloor : Resize::Rounding::kCeilIfShrinking, Target::kScales};
  if (node.opset() >= 9) return AddResize(node, resize, {node.Input(0), node.Input(1)});
  const std::vector<float> scales = node.Floats("scales").value_or(std::vector<float>());
  return AddResize(
      node, resize,
      {node.Input(0), node.Constant(Tensor::FromFloats({std::ssize(scales)}, scales))});
}

// Opsets 11 and 12 leave an input out by making it empty.
int64_t LengthOf(Source& node, size_t input) {
  const ValueId value = node.OptionalInput(input);
  return value == kNoValue ? 0 : node.type(value).count();
}

bool IsByScales(Source& node) {
  const int64_t scales = LengthOf(node, 2);
  const int64_t sizes = LengthOf(node, 3);
  if (scales == kUnknown && sizes == kUnknown) {
    Unsupported("scales and sizes of which either may be the empty one");
  }
  Require((scales != 0 || sizes != 0) && (scales <= 0 || sizes <= 0),
          "expected either scales or sizes");
  return scales > 0 || sizes == 0;
}

Outputs ImportResize(Source& node) {
  constexpr auto kPolicies =
      std::to_array<std::string_view>({"stretch", "not_larger", "not_smaller"});
  constexpr std::array kTargets = {Target::kSizes, Target::kSizesAtMost, Target::kSizesAtLeast};

  if (node.opset() < 11) return ImportUpsample(node);
  const bool by_scales = IsByScales(node);
  const Target policy = kTargets[Choice(node, "keep_aspect_ratio_policy", kPolicies)];
  const Resize resize = {
      .mode = Choice<Resize::Mode>(node, "mode", EnumNames(Resize::Mode{})),
      .coordinates = CoordinatesOf(node),
      .rounding = StandardChoice(node, "nearest_mode", Resize::Rounding::kCeil),
      .target = by_scales ? Target::kScales : policy,
      .axes = node.PerAxis("axes"),
      .cubic_coefficient = node.Float("cubic_coeff_a").value_or(Resize::kUsualCubicCoefficient),
      .exclude_outside = node.Flag("exclude_outside"),
      .antialias = node.Flag("antialias"),
      .extrapolation = node.Float("extrapolation_value").value_or(0),
  };
  std::vector<ValueId> inputs = {node.Input(0), node.Input(by_scales ? 2 : 3)};
  const ValueId region = node.OptionalInput(1);
  if (resize.coordinates == Coordinates::kTfCropAndResize) inputs.push_back(region);
  return AddResize(node, resize, inputs);
}

const Importers kFamily = {{"Resize", ImportResize}, {"Upsample", ImportUpsample}};

}  // namespace
}  // namespace relite::onnx
