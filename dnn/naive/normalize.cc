#include "dnn/ops/normalize.h"

#include <numeric>

#include "dnn/core/work.h"
#include "dnn/naive/reference.h"

namespace relite::naive {
namespace {

// Normalizes each run of `length` elements. Each scale and bias serves `repeat` neighbours.
void Normalize(const Call& call, int64_t length, int64_t repeat, double epsilon) {
  std::vector<double> x = call.Read<double>(0);
  for (int64_t first = 0; first < std::ssize(x); first += length) {
    const std::span<double> run = std::span(x).subspan(first, length);
    const double mean = std::accumulate(run.begin(), run.end(), 0.0) / length;
    double squares = 0;
    for (const double value : run) squares += (value - mean) * (value - mean);
    for (double& value : run) value = (value - mean) / std::sqrt(squares / length + epsilon);
  }
  const std::vector<double> scale = call.inputs.has(1) ? call.Read<double>(1) : std::vector{1.0};
  const std::vector<double> bias = call.inputs.has(2) ? call.Read<double>(2) : std::vector{0.0};
  for (size_t i = 0; i < x.size(); ++i) {
    x[i] = x[i] * scale[i / repeat % scale.size()] + bias[i / repeat % bias.size()];
  }
  call.Write(x);
}

void RunLayerNorm(const Call& call) {
  const auto& norm = call.op.Get<LayerNorm>();
  const Dims& shape = call.inputs[0].shape;
  const Dims normalized = shape.Sub(NormalizeAxis(norm.axis, shape.size()), shape.size());
  Normalize(call, ElementCount(normalized), 1, norm.epsilon);
}

void RunGroupNorm(const Call& call) {
  const auto& norm = call.op.Get<GroupNorm>();
  const Dims& shape = call.inputs[0].shape;
  const int64_t pixels = ElementCount(shape.Sub(2, shape.size()));
  Normalize(call, shape[1] / norm.GroupCount(shape[1]) * pixels, pixels, norm.epsilon);
}

void RunLocalResponseNorm(const Call& call) {
  const auto& norm = call.op.Get<LocalResponseNorm>();
  const Dims& shape = call.inputs[0].shape;
  const int64_t pixels = ElementCount(shape.Sub(2, shape.size()));
  const std::vector<double> x = call.Read<double>(0);
  std::vector<double> y(x.size());
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    const int64_t channel = i / pixels % shape[1];
    const int64_t before = std::min(channel, (norm.size - 1) / 2);
    const int64_t after = std::min(shape[1] - 1 - channel, norm.size / 2);
    Spend(before + after);
    double squares = 0;
    for (int64_t j = i - before * pixels; j <= i + after * pixels; j += pixels)
      squares += x[j] * x[j];
    y[i] = x[i] / std::pow(norm.bias + norm.alpha * squares / norm.size, double{norm.beta});
  }
  call.Write(y);
}

const Register<LocalResponseNorm> kLocalResponseNorm(Reference<RunLocalResponseNorm>());
const Register<LayerNorm> kLayerNorm(Reference<RunLayerNorm>());
const Register<GroupNorm> kGroupNorm(Reference<RunGroupNorm>());

}  // namespace
}  // namespace relite::naive
