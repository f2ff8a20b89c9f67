// Filters, the block DCT and colour conversion.
#include <numbers>

#include "dnn/core/work.h"
#include "dnn/naive/reference.h"
#include "dnn/ops/color.h"
#include "dnn/ops/sampling.h"

namespace relite::naive {
namespace {

// `stride` is that of the axis in row-major order.
std::vector<double> Correlated(const std::vector<double>& x, int64_t extent, int64_t stride,
                               const std::vector<double>& weights, Border border) {
  std::vector<double> y(x.size());
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    Spend(std::ssize(weights));
    const int64_t at = i / stride % extent;
    for (int64_t tap = 0; tap < std::ssize(weights); ++tap) {
      const int64_t from = InsideBorder(border, at + tap - std::ssize(weights) / 2, extent);
      if (from >= 0) y[i] += weights[tap] * x[i + (from - at) * stride];
    }
  }
  return y;
}

void Filter(const Call& call, std::vector<double> across, std::vector<double> down, Border border) {
  const Operand& x = call.inputs[0];
  if (IsInteger(x.dtype)) {
    for (std::vector<double>* weights : {&across, &down}) {
      for (double& weight : *weights) weight = std::trunc(weight * 256) / 256;
    }
  }
  std::vector<double> y = Correlated(call.Read<double>(0), x.shape[3], 1, across, border);
  y = Correlated(y, x.shape[2], x.shape[3], down, border);
  if (IsInteger(x.dtype)) {
    const double least = x.dtype == DType::kU8 ? 0 : -128;
    for (double& value : y) value = std::clamp(std::floor(value + 0.5), least, least + 255);
  }
  call.Write(y);
}

void RunSeparableFilter(const Call& call) {
  Filter(call, call.Read<double>(1), call.Read<double>(2), call.op.Get<SeparableFilter>().border);
}

void RunGaussianBlur(const Call& call) {
  const auto& blur = call.op.Get<GaussianBlur>();
  const std::vector<float> across = blur.Weights(false), down = blur.Weights(true);
  Filter(call, {across.begin(), across.end()}, {down.begin(), down.end()}, blur.border);
}

struct Coefficient {
  int64_t channel, index;
};

// One for each output channel.
std::vector<Coefficient> KeptCoefficients(const Call& call, int64_t per_channel) {
  std::vector<Coefficient> kept;
  if (!call.inputs.has(1)) {
    for (int64_t i = 0; i < call.outputs[0].shape[1]; ++i)
      kept.push_back({i / per_channel, i % per_channel});
    return kept;
  }
  const std::vector<int64_t> offsets = call.Read<int64_t>(1), list = call.Read<int64_t>(2);
  Require(
      offsets.front() == 0 && std::ranges::is_sorted(offsets) && offsets.back() == std::ssize(list),
      "the offsets must rise from 0 to ", list.size());
  for (int64_t channel = 0; channel + 1 < std::ssize(offsets); ++channel) {
    for (int64_t i = offsets[channel]; i < offsets[channel + 1]; ++i) {
      Require(0 <= list[i] && list[i] < per_channel, "index ", list[i], " is out of range for ",
              per_channel, " coefficients");
      kept.push_back({channel, list[i]});
    }
  }
  return kept;
}

void RunBlockDct(const Call& call) {
  const int64_t block = call.op.Get<BlockDct>().block;
  const std::vector<Coefficient> kept = KeptCoefficients(call, block * block);
  std::vector<double> basis;
  ForEachIndex({block, block}, [&](const Dims& at) {
    basis.push_back(std::sqrt((at[0] == 0 ? 1.0 : 2.0) / block) *
                    std::cos(std::numbers::pi * at[0] * (at[1] + 0.5) / block));
  });
  const std::vector<double> x = call.Read<double>(0);
  const Dims strides = RowMajorStrides(call.inputs[0].shape);
  std::vector<double> y;
  ForEachIndex(call.outputs[0].shape, [&](const Dims& at) {
    Spend(block * block);
    const auto [channel, index] = kept[at[1]];
    const double* corner = &x[OffsetOf({at[0], channel, at[2] * block, at[3] * block}, strides)];
    double sum = 0;
    for (int64_t i = 0; i < block; ++i) {
      for (int64_t j = 0; j < block; ++j) {
        sum += basis[index / block * block + i] * basis[index % block * block + j] *
               corner[i * strides[2] + j];
      }
    }
    y.push_back(sum);
  });
  call.Write(y);
}

template <typename T>
void ConvertPixels(const Call& call) {
  using enum ConvertColor::Format;
  const auto& op = call.op.Get<ConvertColor>();
  const Dims& shape = call.outputs[0].shape;
  const std::vector<double> x = call.Read<double>(0);
  const Dims strides = RowMajorStrides(call.inputs[0].shape);
  const ConvertColor::Chroma chroma = op.ChromaOf(shape[1], shape[2]);
  std::vector<double> y;
  ForEachIndex(shape.Sub(0, 3), [&](const Dims& at) {
    const int64_t pixel = OffsetOf(at, strides);
    const int64_t shared =
        at[0] * strides[0] + at[1] / 2 * chroma.row_stride + at[2] / 2 * chroma.stride;
    std::array<int64_t, 3> from = {pixel, pixel + 1, pixel + 2};
    if (op.source == kGray) from.fill(pixel);
    if (op.source == kBgr) std::swap(from[0], from[2]);
    if (op.reads_frame()) from = {pixel, shared + chroma.u, shared + chroma.v};
    Color<T> color = {static_cast<T>(x[from[0]]), static_cast<T>(x[from[1]]),
                      static_cast<T>(x[from[2]])};
    VisitStep(op.step(), [&](auto step) { color = Converted<step>(color); });
    if (op.target == kBgr) std::swap(color.a, color.c);
    const std::array<T, 3> values = {color.a, color.b, color.c};
    for (const T value : std::span(values).first(shape[3]))
      y.push_back(std::is_integral_v<T> ? std::clamp<T>(value, 0, 255) : value);
  });
  call.Write(y);
}

void RunConvertColor(const Call& call) {
  (call.inputs[0].dtype == DType::kU8 ? ConvertPixels<int32_t> : ConvertPixels<float>)(call);
}

const Register<SeparableFilter> kSeparableFilter(Reference<RunSeparableFilter>());
const Register<GaussianBlur> kGaussianBlur(Reference<RunGaussianBlur>());
const Register<BlockDct> kBlockDct(Reference<RunBlockDct>());
const Register<ConvertColor> kConvertColor(Reference<RunConvertColor>());

}  // namespace
}  // namespace relite::naive
