#include "dnn/ops/sampling.h"

#include <numbers>

#pragma clang fp contract(off)

namespace relite {
namespace {

Sampling Between(const TensorType& x, const TensorType& y, Sampling::Source source,
                 Interpolation mode) {
  const auto sides = [](const Dims& shape) {
    return std::array{static_cast<int32_t>(shape[3]), static_cast<int32_t>(shape[2])};
  };
  return {x.dtype, sides(x.shape), sides(y.shape), source, mode};
}

// OpenCV forms the angles in float32 for a resize, and in float64 for a warp.
template <typename Real>
std::array<float, 8> LanczosWeights(float fraction) {
  const auto angle = [&](int tap) -> double {
    return -(fraction + 3 - static_cast<float>(tap)) * std::numbers::pi_v<Real> / 4;
  };
  std::array<float, 8> weights = {};
  for (const int tap : {3, 4}) {
    if (angle(tap) != 0) continue;
    weights[tap] = 1;
    return weights;
  }
  // sin(pi * d) differs between the taps only in its sign, so the normalization supplies it.
  float total = 0;
  for (int tap = 0; tap < 8; ++tap) {
    const double sine = std::sin(angle(0) + tap * 1.25 * std::numbers::pi);
    total += weights[tap] = static_cast<float>(sine / (angle(tap) * angle(tap)));
  }
  for (float& weight : weights) weight *= 1 / total;
  return weights;
}

// Rounds to 15 binary places. What the sum then lacks of 1 goes to the largest of the four weights
// from the centre onward, and any excess comes off their smallest.
void RoundToFixedPoint(float* weights, int taps) {
  constexpr float kOne = 1 << 15;
  float lack = 1;
  for (float& weight : std::span(weights, static_cast<size_t>(taps) * taps))
    lack -= weight = std::min(std::rint(weight * kOne), kOne - 1) / kOne;
  float* centre = weights + static_cast<ptrdiff_t>(taps / 2) * (taps + 1);
  float* chosen = centre;
  for (float* other : {centre + 1, centre + taps, centre + taps + 1}) {
    if (lack > 0 ? *other > *chosen : *other < *chosen) chosen = other;
  }
  *chosen += lack;
}

double StepOf(const Sampling& sampling, int axis) {
  return 1 / (static_cast<double>(sampling.output[axis]) / sampling.input[axis]);
}

bool AveragesAreas(const Sampling& sampling) {
  return sampling.mode == Interpolation::kArea && StepOf(sampling, 0) >= 1 &&
         StepOf(sampling, 1) >= 1;
}

bool HasWholeSteps(const Sampling& sampling) {
  return std::ranges::all_of(std::array{0, 1}, [&](int axis) {
    return StepOf(sampling, axis) == std::rint(StepOf(sampling, axis));
  });
}

// Each pixel by its share of the output's cell. Slivers of a thousandth are dropped.
std::vector<Sample> AreaSamples(const Sampling& sampling, int axis, int32_t out) {
  const double step = StepOf(sampling, axis);
  const double begin = out * step, end = begin + step;
  const bool counts = sampling.dtype == DType::kU8 && HasWholeSteps(sampling);
  const double cell = counts ? 1 : std::min(step, sampling.input[axis] - begin);
  std::vector<Sample> samples;
  for (auto at = static_cast<int32_t>(begin); at < end && at < sampling.input[axis]; ++at) {
    const double share = std::min(at + 1.0, end) - std::max<double>(at, begin);
    if (share > 1e-3) samples.push_back({at, static_cast<float>(share / cell)});
  }
  return samples;
}

// For OpenCV's resize in modes with a fixed number of taps.
Spot FilterSpot(const Sampling& sampling, int axis, int32_t out) {
  const double step = StepOf(sampling, axis);
  if (sampling.mode != Interpolation::kArea) {
    const auto position = static_cast<float>((out + 0.5) * step - 0.5);
    return {static_cast<int32_t>(std::floor(position)), position - std::floor(position)};
  }
  const auto whole = static_cast<int32_t>(out * step);
  const double scale = static_cast<double>(sampling.output[axis]) / sampling.input[axis];
  const auto overhang = static_cast<float>(out + 1 - (whole + 1) * scale);
  return {whole, overhang > 0 ? overhang - std::floor(overhang) : 0};
}

}  // namespace

Sampling Sampling::Of(const ResizeImage& op, Operands inputs, const TensorType& y) {
  const bool suits_opencv = y.shape[1] == 1 || y.shape[1] == 3;
  Sampling sampling = Between(inputs[0], y, Source::kScale, op.mode);
  sampling.order = Order::kRowFirst;
  if (!op.like_opencv || op.mode == Interpolation::kLinear) return sampling;
  if (suits_opencv) sampling.source = Source::kStep;
  if (!suits_opencv) sampling.mode = std::min(op.mode, Interpolation::kLinear);
  return sampling;
}

Sampling Sampling::Of(const Warp& op, Operands inputs, const TensorType& y) {
  Sampling sampling = Between(inputs[0], y, Source::kMatrix, op.mode);
  sampling.border = op.border;
  sampling.border_value = op.border_value;
  sampling.given_per_image = inputs[1].shape[1] * 3;
  if (!op.FollowsOpenCv(inputs[0])) {
    sampling.replaces_non_finite = op.border == Border::kConstant;
    return sampling;
  }
  sampling.source = inputs[1].shape[1] == 2 ? Source::kFixedAffine : Source::kFixedPerspective;
  if (sampling.dtype == DType::kU8)
    sampling.border_value =
        static_cast<uint8_t>(static_cast<int32_t>(WithinReach(op.border_value)));
  return sampling;
}

Sampling Sampling::Of(const Remap& op, Operands inputs, const TensorType& y) {
  Sampling sampling = Between(inputs[0], y, Source::kMap, op.mode);
  sampling.order = Order::kRowFirstOnTheRight;
  sampling.border = op.border;
  sampling.border_value = op.border_value;
  sampling.given_per_image = y.shape[2] * y.shape[3] * 2;
  if (IsInteger(y.dtype)) {
    const float least = y.dtype == DType::kU8 ? 0 : -128;
    sampling.border_value =
        std::clamp(std::round(WithinReach(op.border_value)), least, least + 255);
  }
  return sampling;
}

Sampling Sampling::Of(const Op& op, Operands inputs, const TensorType& y) {
  if (const auto* warp = op.As<Warp>()) return Of(*warp, inputs, y);
  if (const auto* remap = op.As<Remap>()) return Of(*remap, inputs, y);
  return Of(op.Get<ResizeImage>(), inputs, y);
}

int64_t InsideBorder(Border border, int64_t at, int64_t extent) {
  if (0 <= at && at < extent) return at;
  if (border == Border::kConstant) return -1;
  if (border == Border::kReplicate || extent == 1) return at < 0 ? 0 : extent - 1;
  const int64_t period = border == Border::kWrap      ? extent
                         : border == Border::kReflect ? 2 * extent
                                                      : 2 * extent - 2;
  const int64_t phase = (at % period + period) % period;
  return phase < extent ? phase : period - phase - (border == Border::kReflect);
}

std::array<float, 8> WeightsAt(Interpolation mode, float fraction) {
  if (mode == Interpolation::kNearest) return {1};
  if (mode == Interpolation::kLanczos4) return LanczosWeights<float>(fraction);
  if (mode != Interpolation::kCubic) return {1 - fraction, fraction};
  constexpr float kA = Resize::kUsualCubicCoefficient;
  const auto near = [](float d) { return ((kA + 2) * d - (kA + 3)) * d * d + 1; };
  const float d = fraction + 1;
  const float far = ((kA * d - 5 * kA) * d + 8 * kA) * d - 4 * kA;
  return {far, near(fraction), near(1 - fraction), 1 - far - near(fraction) - near(1 - fraction)};
}

std::vector<float> WeightTable(const Sampling& sampling) {
  constexpr int kFractions = 1 << Sampling::kFractionBits;
  std::vector<std::array<float, 8>> along;
  for (int i = 0; i < kFractions; ++i) {
    const float fraction = static_cast<float>(i) / kFractions;
    along.push_back(sampling.mode == Interpolation::kLanczos4 ? LanczosWeights<double>(fraction)
                                                              : WeightsAt(sampling.mode, fraction));
  }
  const int taps = sampling.taps();
  std::vector<float> table;
  for (const auto& rows : along) {
    for (const auto& columns : along) {
      const size_t first = table.size();
      for (int tap = 0; tap < taps * taps; ++tap)
        table.push_back(rows[tap / taps] * columns[tap % taps]);
      if (sampling.dtype == DType::kU8) RoundToFixedPoint(&table[first], taps);
    }
  }
  return table;
}

std::vector<Sample> SamplesOf(const Sampling& sampling, int axis, int32_t out) {
  using enum Sampling::Source;
  if (AveragesAreas(sampling)) return AreaSamples(sampling, axis, out);
  const Spot spot = sampling.blends_lines()    ? FilterSpot(sampling, axis, out)
                    : sampling.source == kStep ? Locate<kStep>(sampling, {}, 0, axis, out, out)
                                               : Locate<kScale>(sampling, {}, 0, axis, out, out);
  const bool is_fixed = sampling.blends_lines() && sampling.dtype == DType::kU8;
  const std::array<float, 8> weights = WeightsAt(sampling.mode, spot.fraction);
  std::vector<Sample> samples(sampling.taps());
  for (int tap = 0; tap < sampling.taps(); ++tap) {
    samples[tap] = {
        std::clamp(spot.whole + tap - sampling.lead(), 0, sampling.input[axis] - 1),
        is_fixed ? std::rint(weights[tap] * (1 << LineSum::kWeightBits)) : weights[tap]};
  }
  return samples;
}

int64_t MostSamples(const Sampling& sampling, int axis) {
  if (!AveragesAreas(sampling)) return sampling.taps();
  return CeilDiv(sampling.input[axis], sampling.output[axis]) +
         (sampling.input[axis] % sampling.output[axis] != 0);
}

LineSum::LineSum(const Sampling& sampling) {
  if (!AveragesAreas(sampling)) {
    kind = sampling.mode == Interpolation::kArea ? Kind::kCoarseFixedPoint : Kind::kFixedPoint;
  } else if (HasWholeSteps(sampling)) {
    scale = 1 / static_cast<float>(StepOf(sampling, 0) * StepOf(sampling, 1));
    // Only the mean of 2 by 2 pixels is rounded. All others are cut.
    if (StepOf(sampling, 0) == 2 && StepOf(sampling, 1) == 2) bias = 2;
  }
}

}  // namespace relite
