#include "dnn/ops/resize.h"

#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

struct Sample {
  int64_t position;
  double weight;
};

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
  }
  return 0;
}

// The weight of an element at distance `d` from the position, within the filter's radius.
double WeightAt(const Resize& resize, double d) {
  if (resize.mode == Resize::Mode::kLinear) return 1 - d;
  const double a = resize.cubic_coefficient;
  return d <= 1 ? (a + 2) * d * d * d - (a + 3) * d * d + 1
                : a * (d * d * d - 5 * d * d + 8 * d - 4);
}

std::vector<Sample> SamplesOf(const Resize& resize, const ResizeAxis& axis, int64_t out) {
  const double position = PositionOf(resize, axis, out);
  const auto below = static_cast<int64_t>(std::floor(position));
  const int64_t radius = resize.mode == Resize::Mode::kLinear ? 1 : 2;
  std::vector<Sample> samples;
  double total = 0;
  for (int64_t at = below - radius + 1; at <= below + radius; ++at) {
    const int64_t inside = std::clamp<int64_t>(at, 0, axis.input - 1);
    if (resize.exclude_outside && inside != at) continue;
    samples.push_back({inside, WeightAt(resize, std::abs(at - position))});
    total += samples.back().weight;
  }
  if (resize.exclude_outside) {
    for (Sample& sample : samples) sample.weight /= total;
  }
  return samples;
}

// `inner` is the number of elements behind each position along the axis.
template <typename T>
std::vector<T> ResizeAlong(const Resize& resize, const ResizeAxis& axis, int64_t inner,
                           const std::vector<T>& x) {
  const int64_t outer = std::ssize(x) / (axis.input * inner);
  std::vector<T> y(CheckedMul(outer * inner, axis.output));
  for (int64_t out = 0; out < axis.output; ++out) {
    const bool copies = resize.mode == Resize::Mode::kNearest;
    const std::vector<Sample> samples = copies
                                            ? std::vector<Sample>{{Nearest(resize, axis, out), 1}}
                                            : SamplesOf(resize, axis, out);
    for (const Sample& sample : samples) {
      for (int64_t i = 0; i < outer; ++i) {
        for (int64_t j = 0; j < inner; ++j) {
          const T value = x[(i * axis.input + sample.position) * inner + j];
          T& result = y[(i * axis.output + out) * inner + j];
          result = copies ? value : static_cast<T>(result + value * sample.weight);
        }
      }
    }
  }
  return y;
}

template <typename T>
std::vector<T> Resized(const Call& call) {
  const auto& resize = call.op.Get<Resize>();
  const std::vector<ResizeAxis> axes = resize.Axes(call.inputs[0].shape, call.inputs[1].value);
  const Dims inner = RowMajorStrides(call.inputs[0].shape);
  std::vector<T> values = call.Read<T>(0);
  for (int i = 0; i < inner.size(); ++i) {
    if (!axes[i].is_identity()) values = ResizeAlong(resize, axes[i], inner[i], values);
  }
  return values;
}

void Run(const Call& call) {
  const DType dtype = call.inputs[0].dtype;
  if (call.op.Get<Resize>().mode == Resize::Mode::kNearest) {
    return VisitWide(dtype, [&]<typename T>(T) { call.Write(Resized<T>(call)); });
  }
  std::vector<double> y = Resized<double>(call);
  if (IsInteger(dtype)) {
    const double least = dtype == DType::kI8 ? -128 : 0;
    for (double& value : y) value = std::clamp(std::round(value), least, least + 255);
  }
  call.Write(y);
}

const Register<Resize> kResize(Reference<Run>());

}  // namespace
}  // namespace relite::naive
