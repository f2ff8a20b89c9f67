#include "dnn/ops/resize.h"

#include <cmath>

#include "dnn/ops/interpolate.h"

namespace relite {
namespace {

const RegisterOps<Resize> kOps;

// Far above any real extent, and low enough to convert safely between a double and an integer.
constexpr double kLargestExtent = 0x1p31;

// A ratio of output to input. It is kept as a fraction so that sizes lose nothing to rounding.
struct Scale {
  double above, below;

  double Of(int64_t extent) const { return static_cast<double>(extent) * above / below; }
  bool operator<(const Scale& other) const { return above * other.below < other.above * below; }
};

Dims ResizedAxes(const Resize& op, int rank, int64_t count) {
  if (!op.axes.empty()) {
    Require(MayEqual(count, op.axes.size()), "expected a value for each of the axes ", op.axes,
            ", got ", count);
    return NormalizeAxes(op.axes, rank);
  }
  if (count == kUnknown) return RowMajorOrder(rank);
  Require(0 < count && count <= rank, "cannot resize ", count, " axes of an input of rank ", rank);
  return RowMajorOrder(rank).Sub(rank - static_cast<int>(count), rank);
}

struct Region {
  double start = 0, end = 1;

  bool operator==(const Region&) const = default;
};

ResizeAxis Cropped(int64_t input, int64_t output, double exact_output, Region region) {
  const double last = input - 1.0;
  if (output <= 1) return {input, output, 0, (region.start + region.end) * last, 2};
  const double steps = exact_output - 1;
  return {input, output, (region.end - region.start) * last, region.start * last * steps, steps};
}

ResizeAxis SettleAxis(Resize::Coordinates coordinates, int64_t input, int64_t output, Scale scale,
                      Region region) {
  using enum Resize::Coordinates;
  const auto [above, below] = scale;
  const double exact_output = scale.Of(input);
  const ResizeAxis half_pixel = {input, output, 2 * below, below - above, 2 * above};
  const ResizeAxis first_only = {input, output, 0, 0, 1};
  switch (coordinates) {
    case kHalfPixel:
      return half_pixel;
    case kHalfPixelSymmetric:
      return {input, output, half_pixel.step, half_pixel.offset + (exact_output - output) * below,
              half_pixel.divisor};
    case kPytorchHalfPixel:
      return output > 1 ? half_pixel : first_only;
    case kAlignCorners:
      return output > 1 ? ResizeAxis{input, output, input - 1.0, 0, exact_output - 1} : first_only;
    case kAlignLastPixels:
      return output > 1 ? ResizeAxis{input, output, input - 1.0, 0, output - 1.0} : first_only;
    case kAsymmetric:
      return {input, output, below, 0, above};
    case kTfHalfPixelForNn:
      return {input, output, 2 * below, below, 2 * above};
    case kTfCropAndResize:
      return Cropped(input, output, exact_output, region);
    case kAsymmetricFloat32:
      return {input, output, 1, 0, static_cast<float>(above / below)};
  }
  return half_pixel;
}

double PositionOf(const Resize& resize, const ResizeAxis& axis, int64_t out) {
  const double position = (out * axis.step + axis.offset) / axis.divisor;
  return resize.coordinates == Resize::Coordinates::kAsymmetricFloat32
             ? static_cast<float>(position)
             : position;
}

int64_t Nearest(const Resize& resize, const ResizeAxis& axis, int64_t out) {
  const double position = PositionOf(resize, axis, out);
  const auto inside = [&](double whole) {
    return static_cast<int64_t>(std::clamp(whole, 0.0, axis.input - 1.0));
  };
  switch (resize.rounding) {
    case Resize::Rounding::kHalfDown:
      return inside(std::ceil(position - 0.5));
    case Resize::Rounding::kHalfUp:
      return inside(std::floor(position + 0.5));
    case Resize::Rounding::kFloor:
      return inside(std::floor(position));
    case Resize::Rounding::kCeil:
      return inside(std::ceil(position));
    case Resize::Rounding::kCeilIfShrinking:
      return inside(axis.scale < 1 ? std::ceil(position) : std::floor(position));
  }
  return 0;
}

}  // namespace

bool Extrapolates(const Resize& resize, const ResizeAxis& axis, int64_t out) {
  const double position = PositionOf(resize, axis, out);
  const bool inside = 0 <= position && position <= axis.input - 1;
  return resize.coordinates == Resize::Coordinates::kTfCropAndResize && !inside;
}

std::vector<Sample> SamplesOf(const Resize& resize, const ResizeAxis& axis, int64_t out) {
  if (Extrapolates(resize, axis, out)) return {};
  if (resize.mode == Resize::Mode::kNearest) return {{Nearest(resize, axis, out), 1}};
  const double position = PositionOf(resize, axis, out);
  const double squeeze = resize.antialias ? std::min(axis.scale, 1.0) : 1;
  const double reach = RadiusOf(resize.mode) / squeeze;
  const auto last = static_cast<int64_t>(std::floor(position + reach));
  std::vector<Sample> samples;
  double total = 0;
  for (auto at = static_cast<int64_t>(std::floor(position - reach)) + 1; at <= last; ++at) {
    const int64_t inside = std::clamp<int64_t>(at, 0, axis.input - 1);
    if (resize.exclude_outside && inside != at) continue;
    const double distance = std::abs(at - position) * squeeze;
    samples.push_back({inside, WeightAt(resize.mode, distance, resize.cubic_coefficient)});
    total += samples.back().weight;
  }
  if (resize.exclude_outside || resize.antialias) {
    for (Sample& sample : samples) sample.weight /= total;
  }
  return samples;
}

std::vector<ResizeAxis> Resize::Axes(const Dims& x, const Tensor& wanted,
                                     std::span<const double> region) const {
  const Dims resized = ResizedAxes(*this, x.size(), wanted.count());
  const Dims sizes = target == Target::kScales ? Dims() : wanted.ToDims();
  std::vector<Scale> scales;
  bool all_known = true;
  for (int i = 0; i < resized.size(); ++i) {
    const int64_t input = x[resized[i]];
    all_known &= input != kUnknown;
    scales.push_back(target == Target::kScales
                         ? Scale{wanted.data<float>()[i], 1}
                         : Scale{static_cast<double>(sizes[i]), static_cast<double>(input)});
    const double given = scales.back().above;
    Require(given <= kLargestExtent && (given > 0 || (given == 0 && input <= 0)), "axis ",
            resized[i], " cannot have the size or scale ", given);
  }
  const bool uniform = target == Target::kSizesAtMost || target == Target::kSizesAtLeast;
  if (uniform) {
    const auto [least, most] = std::minmax_element(scales.begin(), scales.end());
    std::ranges::fill(scales, Scale(target == Target::kSizesAtMost ? *least : *most));
  }

  std::vector<ResizeAxis> result;
  for (const int64_t extent : x) result.push_back({extent, extent});
  for (int i = 0; i < resized.size(); ++i) {
    ResizeAxis& axis = result[resized[i]];
    if (axis.input == kUnknown || (uniform && !all_known)) {
      axis.output = target == Target::kSizes ? sizes[i] : kUnknown;
      continue;
    }
    if (axis.input == 0) {
      Require(target == Target::kScales || sizes[i] == 0, "cannot resize an empty axis");
      continue;
    }
    // A scale such as 0.7 lies just below its decimal value, which a float32 product hides.
    const double exact = scales[i].Of(axis.input);
    const double output =
        target == Target::kScales ? std::floor(static_cast<float>(exact)) : std::round(exact);
    Require(output <= kLargestExtent, "axis ", resized[i], " cannot have the size ", output);
    const Region part = region.empty() ? Region() : Region{region[i], region[resized.size() + i]};
    axis = SettleAxis(coordinates, axis.input, static_cast<int64_t>(output), scales[i], part);
    axis.scale = scales[i].Of(1);
    // Axes that are listed only to be left alone.
    if (scales[i].above == scales[i].below && part == Region()) axis = {axis.input, axis.input};
  }
  return result;
}

TensorType Resize::Infer(Operands inputs) const {
  const Operand& x = inputs[0];
  const Operand& wanted = inputs[1];
  Require(mode == Mode::kNearest || x.dtype != DType::kBool, "cannot interpolate ", x.dtype);
  Require(wanted.rank() == 1, "expected a vector of sizes or scales, got ", wanted.type());
  Require(target != Target::kScales || wanted.dtype == DType::kF32, "expected float32 scales, got ",
          wanted.type());
  Require(inputs.has(kRegionInput) == (coordinates == Coordinates::kTfCropAndResize),
          "tf_crop_and_resize takes a region, and no other mode does");
  if (inputs.has(kRegionInput)) {
    const Operand& region = inputs[kRegionInput];
    Require(IsFloat(region.dtype) && MayEqual(region.count(), ElementCount({2, wanted.shape[0]})),
            "the region ", region.type(), " does not suit the sizes or scales ", wanted.type());
  }
  TensorType y = x;
  if (!wanted.value) {
    for (const int64_t axis : ResizedAxes(*this, x.rank(), wanted.shape[0])) {
      y.shape[axis] = kUnknown;
    }
    return y;
  }
  std::ranges::transform(Axes(x.shape, wanted.value), y.shape.begin(), &ResizeAxis::output);
  return y;
}

}  // namespace relite
