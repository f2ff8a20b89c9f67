#include "dnn/ops/resize.h"

#include "dnn/naive/interpolate.h"
#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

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

// `inner` is the number of elements behind each position along the axis.
template <typename T>
std::vector<T> ResizeAlong(const Resize& resize, const ResizeAxis& axis, int64_t inner,
                           const std::vector<T>& x) {
  const bool copies = resize.mode == Resize::Mode::kNearest;
  const int64_t outer = std::ssize(x) / (axis.input * inner);
  std::vector<T> y(CheckedMul(outer * inner, axis.output));
  std::vector<std::vector<Sample>> samples(axis.output);
  for (int64_t out = 0; out < axis.output; ++out) samples[out] = SamplesOf(resize, axis, out);
  for (int64_t i = 0; i < outer; ++i) {
    for (int64_t out = 0; out < axis.output; ++out) {
      T* to = &y[(i * axis.output + out) * inner];
      for (const Sample& sample : samples[out]) {
        const T* from = &x[(i * axis.input + sample.position) * inner];
        for (int64_t j = 0; j < inner; ++j) {
          to[j] = copies ? from[j] : static_cast<T>(to[j] + from[j] * sample.weight);
        }
      }
    }
  }
  return y;
}

// Rounds and saturates a result for an integer type.
double Representable(const Resize& resize, DType dtype, double value) {
  if (!IsInteger(dtype)) return dtype == DType::kBool ? value != 0 : value;
  if (std::isnan(value)) return 0;
  const double count = std::ldexp(1, static_cast<int>(8 * SizeOf(dtype)));
  const double least = IsUnsigned(dtype) ? 0 : -count / 2;
  const double most = std::floor(std::nextafter(least + count, 0));
  return std::clamp(resize.halves_to_even ? std::nearbyint(value) : std::round(value), least, most);
}

template <typename T>
std::vector<T> Resized(const Call& call) {
  const auto& resize = call.op.Get<Resize>();
  const Operand& x = call.inputs[0];
  const bool crops = call.inputs.has(Resize::kRegionInput);
  const std::vector<ResizeAxis> axes =
      resize.Axes(x.shape, call.inputs[1].value,
                  crops ? call.Read<double>(Resize::kRegionInput) : std::vector<double>());
  const Dims inner = RowMajorStrides(x.shape);
  std::vector<T> values = call.Read<T>(0);
  for (int i = 0; i < inner.size(); ++i) {
    if (!axes[i].is_identity()) values = ResizeAlong(resize, axes[i], inner[i], values);
  }
  if (!crops) return values;
  // Only now, so that an infinite value does not pass through another axis's filter.
  const auto fill = static_cast<T>(Representable(resize, x.dtype, resize.extrapolation));
  auto value = values.begin();
  ForEachIndex(call.outputs[0].shape, [&](const Dims& out) {
    for (int i = 0; i < out.size(); ++i) {
      if (!axes[i].is_identity() && Extrapolates(resize, axes[i], out[i])) *value = fill;
    }
    ++value;
  });
  return values;
}

void Run(const Call& call) {
  const auto& resize = call.op.Get<Resize>();
  const DType dtype = call.inputs[0].dtype;
  if (resize.mode == Resize::Mode::kNearest) {
    return VisitWide(dtype, [&]<typename T>(T) { call.Write(Resized<T>(call)); });
  }
  std::vector<double> y = Resized<double>(call);
  for (double& value : y) value = Representable(resize, dtype, value);
  call.Write(y);
}

const Register<Resize> kResize(Reference<Run>());

}  // namespace
}  // namespace relite::naive
