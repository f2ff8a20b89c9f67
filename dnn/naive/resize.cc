#include "dnn/ops/resize.h"

#include "dnn/core/memory_limit.h"
#include "dnn/core/work.h"
#include "dnn/naive/reference.h"
#include "dnn/ops/interpolate.h"

namespace relite::naive {
namespace {

// `inner` is the number of elements behind each position along the axis.
template <typename T>
std::vector<T> ResizeAlong(const Resize& resize, const ResizeAxis& axis, int64_t inner,
                           const std::vector<T>& x) {
  const bool copies = resize.mode == Resize::Mode::kNearest;
  const int64_t outer = std::ssize(x) / (axis.input * inner);
  Spend(CheckedMul(outer * inner, axis.output));
  std::vector<T> y(CheckedMul(outer * inner, axis.output));
  std::vector<std::vector<Sample>> samples(axis.output);
  for (int64_t out = 0, held = 0; out < axis.output; ++out) {
    samples[out] = SamplesOf(resize, axis, out);
    Spend(std::ssize(samples[out]));
    RequireMemory(held += std::ssize(std::as_bytes(std::span(samples[out]))));
  }
  for (int64_t i = 0; i < outer; ++i) {
    for (int64_t out = 0; out < axis.output; ++out) {
      Spend(std::ssize(samples[out]) * inner);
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
