// Resampling to another size.
#pragma once

#include "dnn/core/op.h"

namespace relite {

// One axis with everything settled. Output `o` samples the input at (o * step + offset) / divisor.
// The three are whole numbers where sizes were given, so that a position halfway between two
// elements is exactly that.
struct ResizeAxis {
  int64_t input, output;
  double step = 1, offset = 0, divisor = 1;
  double scale = 1;  // Of the output to the input, before the output's size is rounded.

  bool is_identity() const { return input == output && step == divisor && offset == 0; }
};

// Inputs: x, and a vector with a size or a scale for each resized axis. kTfCropAndResize takes a
// third, with the region's start on each of those axes and then its ends, where 0 and 1 are the
// first and the last element. A tap outside the input reads the nearest edge. kNearest takes any
// type; the other modes take numbers, and round and saturate integers.
struct Resize {
  static constexpr std::string_view kName = "Resize";
  static constexpr Arity kInputs = {2, 3};
  static constexpr uint32_t kValueInputs = 0b10;
  static constexpr int kRegionInput = 2;
  static constexpr float kUsualCubicCoefficient = -0.75f;

  enum class Mode { kNearest, kLinear, kCubic };
  // ONNX's coordinate transformation modes, and two more. In kAsymmetricFloat32, for nearest
  // neighbours, the scale and the position are rounded to float32. kAlignLastPixels aligns the
  // output's last pixel, where kAlignCorners aligns its end before the size is rounded down.
  enum class Coordinates {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kAlignCorners,
    kAsymmetric,
    kTfHalfPixelForNn,
    kTfCropAndResize,
    kAsymmetricFloat32,
    kAlignLastPixels,
  };
  // Of kNearest's position. The last is kCeil on an axis that shrinks, and kFloor on others.
  enum class Rounding { kHalfDown, kHalfUp, kFloor, kCeil, kCeilIfShrinking };
  // What the second input holds. kScales are float32, and the sizes they give are rounded down. The
  // last two scale all the axes alike, to fit within or to cover the sizes.
  enum class Target { kSizes, kScales, kSizesAtMost, kSizesAtLeast };

  Mode mode = Mode::kNearest;
  Coordinates coordinates = Coordinates::kHalfPixel;
  Rounding rounding = Rounding::kHalfDown;
  Target target = Target::kSizes;
  Dims axes;  // None means the last ones, as many as the second input has values.
  float cubic_coefficient = kUsualCubicCoefficient;
  bool exclude_outside = false;  // Drops the taps outside the input, and rescales the others.
  bool antialias = false;        // Widens a linear or cubic filter as much as its axis shrinks.
  float extrapolation = 0;       // What kTfCropAndResize gives for a position outside the input.
  bool halves_to_even = false;   // In rounding to an integer type. Else they go away from zero.

  // One entry for every axis of x. `wanted` is the second input and `region` the third.
  std::vector<ResizeAxis> Axes(const Dims& x, const Tensor& wanted,
                               std::span<const double> region = {}) const;
  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("mode", mode);
    visit("coordinates", coordinates);
    visit("rounding", rounding);
    visit("target", target);
    visit("axes", axes);
    visit("cubic_coefficient", cubic_coefficient);
    visit("exclude_outside", exclude_outside);
    visit("antialias", antialias);
    visit("extrapolation", extrapolation);
    visit("halves_to_even", halves_to_even);
  }
};

constexpr auto EnumNames(Resize::Mode) {
  return std::to_array<std::string_view>({"nearest", "linear", "cubic"});
}
constexpr auto EnumNames(Resize::Coordinates) {
  return std::to_array<std::string_view>(
      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
       "tf_half_pixel_for_nn", "tf_crop_and_resize", "asymmetric_float32", "align_last_pixels"});
}
constexpr auto EnumNames(Resize::Rounding) {
  return std::to_array<std::string_view>(
      {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "ceil_if_shrinking"});
}
constexpr auto EnumNames(Resize::Target) {
  return std::to_array<std::string_view>({"sizes", "scales", "sizes_at_most", "sizes_at_least"});
}

}  // namespace relite
