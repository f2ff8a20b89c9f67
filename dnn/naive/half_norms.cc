// Normalizations in halves.
#include "dnn/core/work.h"
#include "dnn/naive/half_values.h"
#include "dnn/naive/taps.h"

namespace relite::naive {
namespace {

struct Spread {
  float mean, deviation;
};

Spread SpreadOf(std::span<const float> x, float epsilon) {
  const auto count = static_cast<float>(x.size());
  float sum = 0, squares = 0;
  for (const float value : x) sum += value;
  const float mean = NearestHalf(sum / count);
  for (const float value : x) squares += (value - mean) * (value - mean);
  return {mean, NearestHalf(std::sqrt(squares / count + epsilon))};
}

Spread WideSpreadOf(std::span<const float> x, float epsilon) {
  const auto count = static_cast<double>(x.size());
  double sum = 0, squares = 0;
  for (const double value : x) {
    sum += value;
    squares += value * value;
  }
  const auto mean = static_cast<float>(sum / count);
  return {mean, static_cast<float>(std::sqrt(std::abs(squares / count - mean * mean) + epsilon))};
}

void RunLayerNorm(const Call& call) {
  const auto& op = call.op.Get<InHalves<LayerNorm>>();
  const Dims& shape = call.inputs[0].shape;
  const int64_t count = ElementCount(shape.Sub(NormalizeAxis(op.axis, shape.size()), shape.size()));
  Floats x = ReadFloats(call, 0);
  const Floats scale = ReadFloats(call, 1), bias = ReadFloats(call, 2);
  for (int64_t first = 0; first < std::ssize(x); first += count) {
    const std::span<float> row = std::span(x).subspan(first, count);
    const auto [mean, deviation] = (op.sums.rounds ? SpreadOf : WideSpreadOf)(row, op.epsilon);
    for (int64_t i = 0; i < count; ++i) {
      row[i] = NearestHalf((row[i] - mean) / deviation);
      if (!scale.empty()) row[i] *= scale[i];
      if (!bias.empty()) row[i] += bias[i];
    }
  }
  WriteHalves(call, x);
}

void RunGroupNorm(const Call& call) {
  const auto& op = call.op.Get<InHalves<GroupNorm>>();
  const Dims& shape = call.inputs[0].shape;
  const int64_t pixels = ElementCount(Spatial(shape));
  const int64_t count = shape[1] / op.GroupCount(shape[1]) * pixels;
  Floats x = ReadFloats(call, 0);
  const Floats scale = ReadFloats(call, 1), bias = ReadFloats(call, 2);
  for (int64_t first = 0; first < std::ssize(x); first += count) {
    const auto [mean, deviation] = SpreadOf(std::span(x).subspan(first, count), op.epsilon);
    for (int64_t i = first; i < first + count; ++i) {
      const int64_t c = i / pixels % shape[1];
      const float factor = 1 / deviation * (scale.empty() ? 1 : scale[c]);
      x[i] = bias.empty() ? (x[i] - mean) * factor : factor * x[i] + (bias[c] - factor * mean);
    }
  }
  WriteHalves(call, x);
}

void RunBatchNorm(const Call& call) {
  const auto read = [&](int input) { return ReadFloats(call, input, call.outputs[0].shape); };
  Floats x = read(0);
  const Floats scale = read(1), bias = read(2), mean = read(3), variance = read(4);
  const float epsilon = call.op.Get<InHalves<BatchNorm>>().epsilon;
  for (size_t i = 0; i < x.size(); ++i) {
    const double deviation = std::sqrt(double{variance[i] + epsilon});
    x[i] = scale[i] * static_cast<float>((x[i] - mean[i]) / deviation) + bias[i];
  }
  WriteHalves(call, x);
}

void RunResponseNorm(const Call& call) {
  const auto& op = call.op.Get<InHalves<LocalResponseNorm>>();
  const Dims& shape = call.inputs[0].shape;
  const int64_t pixels = ElementCount(Spatial(shape));
  const float alpha = op.alpha / static_cast<float>(op.size);
  const Floats x = ReadFloats(call, 0);
  Floats y = x;
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    const int64_t own = i / pixels % shape[1];
    const int64_t first = std::max<int64_t>(own - (op.size - 1) / 2, 0);
    const int64_t end = std::min(own + op.size / 2 + 1, shape[1]);
    Spend(end - first);
    float sum = 0;
    for (int64_t c = first; c < end; ++c) {
      const float value = x[i + (c - own) * pixels];
      sum += NearestHalf(value * value);
    }
    y[i] *= std::pow(op.bias + alpha * sum, -op.beta);
  }
  WriteHalves(call, y);
}

const Register<InHalves<LayerNorm>> kLayerNorm(Reference<RunLayerNorm>());
const Register<InHalves<GroupNorm>> kGroupNorm(Reference<RunGroupNorm>());
const Register<InHalves<BatchNorm>> kBatchNorm(Reference<RunBatchNorm>());
const Register<InHalves<LocalResponseNorm>> kResponseNorm(Reference<RunResponseNorm>());

}  // namespace
}  // namespace relite::naive
