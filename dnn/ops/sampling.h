// What ResizeImage, Warp and Remap come down to: where each output pixel lies in the input, and how
// its neighbours are weighted. 8-bit results depend on every rounding here, so no product may fuse
// with a sum. Axis 0 is the width and axis 1 the height.
#pragma once

#include <cmath>

#include "dnn/ops/image.h"
#include "dnn/ops/interpolate.h"

namespace relite {

struct Sampling {
  static constexpr int kFractionBits = 5;  // Of the fixed-point sources.

  // Where positions come from. The last is OpenCV's resize.
  enum class Source { kMatrix, kFixedAffine, kFixedPerspective, kMap, kScale, kStep };
  // Whether a pixel is multiplied by its column's weight first, or by its row's.
  enum class Order { kColumnFirst, kRowFirst, kRowFirstOnTheRight };

  static Sampling Of(const ResizeImage& op, Operands inputs, const TensorType& y);
  static Sampling Of(const Warp& op, Operands inputs, const TensorType& y);
  static Sampling Of(const Remap& op, Operands inputs, const TensorType& y);
  // For any of the three.
  static Sampling Of(const Op& op, Operands inputs, const TensorType& y);

  // Along each axis, starting `lead()` before a Spot.
  int taps() const { return std::array{1, 2, 2, 4, 8}[static_cast<int>(mode)]; }
  int lead() const { return (taps() - 1) / 2; }
  bool RowWeighsFirst(int column) const {
    return order == Order::kRowFirst || (order == Order::kRowFirstOnTheRight && column == 1);
  }
  // The weights are those of WeightTable.
  bool has_table() const { return source < Source::kMap && mode > Interpolation::kLinear; }
  // It is defined by SamplesOf and LineSum instead of by Locate.
  bool blends_lines() const { return source == Source::kStep && mode != Interpolation::kNearest; }

  DType dtype;
  std::array<int32_t, 2> input, output;
  Source source;
  Interpolation mode;
  Order order = Order::kColumnFirst;
  Border border = Border::kReplicate;
  float border_value = 0;
  bool replaces_non_finite = false;
  int64_t given_per_image = 0;  // Elements of the matrices or of the map.
};

// A position along one axis.
struct Spot {
  int32_t whole;
  float fraction;
};

// NaN counts as far before the image.
template <typename T>
[[gnu::always_inline]] inline T WithinReach(T position) {
  constexpr T kFar = 0x1p29 + 0x1p28;
  position = position > -kFar ? position : -kFar;
  return position < kFar ? position : kFar;
}

using Matrix3 = std::array<float, 9>;

// `given` is one matrix.
inline Matrix3 MatrixOf(const Sampling& sampling, const auto* given) {
  Matrix3 matrix = {0, 0, 0, 0, 0, 0, 0, 0, 1};
  if (sampling.source < Sampling::Source::kMap)
    std::copy_n(given, sampling.given_per_image, matrix.begin());
  return matrix;
}

// Of output pixel (x, y). `mapped` is its entry for the axis, where there is a map.
template <Sampling::Source kSource>
[[gnu::always_inline]] inline Spot Locate(const Sampling& sampling, const Matrix3& m, float mapped,
                                          int axis, int32_t x, int32_t y) {
#pragma clang fp contract(off)
  using enum Sampling::Source;
  const auto split = [](float position) {
    const float whole = std::floor(WithinReach(position));
    return Spot{static_cast<int32_t>(whole), WithinReach(position) - whole};
  };
  const auto nearest_whole = [](double value) {
    return static_cast<int32_t>(std::rint(WithinReach(value)));
  };
  const bool nearest = sampling.mode == Interpolation::kNearest;
  const int bits = nearest ? 0 : Sampling::kFractionBits;
  const auto split_fixed = [bits](int32_t steps) {
    const auto fraction = static_cast<float>(steps & ((1 << bits) - 1));
    return Spot{std::clamp(steps >> bits, -32768, 32767),
                fraction / (1 << Sampling::kFractionBits)};
  };
  const float* row = &m[size_t{3} * axis];
  const int32_t out = axis == 0 ? x : y;

  if constexpr (kSource == kMatrix) {
    const auto u = static_cast<float>(x), v = static_cast<float>(y);
    return split((row[0] * u + row[1] * v + row[2]) / (m[6] * u + m[7] * v + m[8]));
  } else if constexpr (kSource == kFixedAffine) {
    const double u = x, v = y;
    const int32_t sum =
        nearest_whole(row[0] * u * 1024) + nearest_whole((row[1] * v + row[2]) * 1024);
    return split_fixed((sum + (512 >> bits)) >> (10 - bits));
  } else if constexpr (kSource == kFixedPerspective) {
    const double u = x, v = y;
    const double depth = m[6] * u + (m[7] * v + m[8]);
    const double factor = (1 << bits) / depth;
    return split_fixed(
        nearest_whole((row[0] * u + (row[1] * v + row[2])) * (depth != 0 ? factor : 0)));
  } else if constexpr (kSource == kMap) {
    return split(nearest ? std::rint(mapped) : mapped);
  } else if constexpr (kSource == kScale) {
    const auto extent = static_cast<float>(sampling.input[axis]);
    const float scale = static_cast<float>(sampling.output[axis]) / extent;
    const float shift = nearest ? 0 : 0.5f;
    const float position = (static_cast<float>(out) + shift) / scale - shift;
    const float from_first = position > 0 ? position : 0;
    const float inside = from_first < extent - 1 ? from_first : extent - 1;
    return split(sampling.mode == Interpolation::kCubic ? position : inside);
  } else {
    const double step = 1 / (static_cast<double>(sampling.output[axis]) / sampling.input[axis]);
    return {static_cast<int32_t>(out * step), 0};
  }
}

// Calls body(std::integral_constant<Source, source>).
template <typename Body>
void VisitSource(Sampling::Source source, const Body& body) {
  using enum Sampling::Source;
  const auto visit = [&]<auto... kAll> {
    ((source == kAll ? body(std::integral_constant<Sampling::Source, kAll>()) : void()), ...);
  };
  visit.template operator()<kMatrix, kFixedAffine, kFixedPerspective, kMap, kScale, kStep>();
}

// The pixel that `at` stands for, or -1 for the border's value.
int64_t InsideBorder(Border border, int64_t at, int64_t extent);

// One axis's weights, of which the mode's taps count.
std::array<float, 8> WeightsAt(Interpolation mode, float fraction);

// A weight for each tap, row by row, at [(row's fraction * 32 + column's fraction) * taps^2].
std::vector<float> WeightTable(const Sampling& sampling);

// For ResizeImage. Where uint8 lines are blended, the weights are scaled as LineSum expects them.
std::vector<Sample> SamplesOf(const Sampling& sampling, int axis, int32_t out);
// No output along the axis has more.
int64_t MostSamples(const Sampling& sampling, int axis);

// How uint8 lines are blended, once each has been summed along the width in float32.
struct LineSum {
  static constexpr int kWeightBits = 11;

  explicit LineSum(const Sampling& sampling);

  enum class Kind { kFloat, kFixedPoint, kCoarseFixedPoint };

  // The terms of kFloat are plain products.
  template <Kind kKind>
  [[gnu::always_inline]] static int32_t Term(float line, float weight) {
    const auto value = static_cast<int32_t>(line), factor = static_cast<int32_t>(weight);
    return kKind == Kind::kFixedPoint ? value * factor : (value >> 4) * factor >> 16;
  }
  [[gnu::always_inline]] uint8_t Finish(int32_t sum) const {
    const int bits = kind == Kind::kFixedPoint ? 2 * kWeightBits : 2;
    return std::clamp((sum + (1 << (bits - 1))) >> bits, 0, 255);
  }
  [[gnu::always_inline]] uint8_t Finish(float sum) const {
    return std::min(static_cast<int32_t>((sum + bias) * scale), 255);
  }

  Kind kind = Kind::kFloat;
  float bias = 0, scale = 1;
};

}  // namespace relite
