// Sampling an image on a grid or in regions.
#include <limits>

#include "dnn/ops/sample.h"
#include "lite/formats/onnx/choice.h"

namespace relite::onnx {
namespace {

Outputs ImportGridSample(Source& node) {
  using enum Resize::Mode;
  constexpr std::array kModes = {kLinear, kNearest, kCubic};
  constexpr auto kNames = std::to_array<std::string_view>({"linear", "nearest", "cubic"});
  constexpr auto kOldNames = std::to_array<std::string_view>({"bilinear", "nearest", "bicubic"});
  const GridSample sample = {
      kModes[Choice(node, "mode", node.opset() < 20 ? kOldNames : kNames)],
      Choice<GridSample::Padding>(node, "padding_mode", EnumNames(GridSample::Padding{})),
      node.Flag("align_corners")};
  return {node.Add(sample, node.Inputs())};
}

Outputs ImportAffineGrid(Source& node) {
  return {node.Add(AffineGrid{node.Flag("align_corners")}, node.Inputs())};
}

Outputs ImportRoiAlign(Source& node) {
  const int64_t samples = node.Int("sampling_ratio").value_or(0);
  const bool half_pixel =
      node.opset() >= 16 &&
      !ChoosesOther(node, "coordinate_transformation_mode", "half_pixel", "output_half_pixel");
  const RoiAlign align = {
      .size = {node.Int("output_height").value_or(1), node.Int("output_width").value_or(1)},
      .scale = node.Float("spatial_scale").value_or(1),
      .offset = half_pixel ? 0.5f : 0,
      .least_side = half_pixel ? std::numeric_limits<float>::lowest() : 1,
      .samples = {samples, samples},
      .mode = ChoosesOther(node, "mode", "avg", "max") ? RoiAlign::Mode::kMaxTerm
                                                       : RoiAlign::Mode::kMean,
      .clamps = true,
  };
  return {node.Add(align, {node.Input(0), node.Input(1), node.Input(2)})};
}

Outputs ImportMaxRoiPool(Source& node) {
  const RoiPool pool = {node.PerAxis("pooled_shape"), node.Float("spatial_scale").value_or(1)};
  return {node.Add(pool, node.Inputs())};
}

const Importers kFamily = {
    {"AffineGrid", ImportAffineGrid},
    {"GridSample", ImportGridSample},
    {"MaxRoiPool", ImportMaxRoiPool},
    {"RoiAlign", ImportRoiAlign},
};

}  // namespace
}  // namespace relite::onnx
