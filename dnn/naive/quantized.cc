// The operators on 8-bit codes that are no products of matrices.
#include "dnn/ops/quantized.h"

#include <numeric>

#include "dnn/core/work.h"
#include "dnn/naive/codes.h"
#include "dnn/naive/taps.h"

namespace relite::naive {
namespace {

void RunBinary(const Call& call) {
  using enum QuantizedBinary::Input;
  const Operand& output = call.outputs[0];
  const std::vector<int64_t> a = call.Read<int64_t>(kA, output.shape);
  const std::vector<int64_t> b = call.Read<int64_t>(kB, output.shape);
  const float a_scale = SingleValue(call, kAScale);
  const float b_scale = SingleValue(call, kBScale);
  const float y_scale = SingleValue(call, kYScale);
  const float a_zero = SingleValue(call, kAZeroPoint);
  const float b_zero = SingleValue(call, kBZeroPoint);
  const float y_zero = SingleValue(call, kYZeroPoint);

  const Encoder encode(output.dtype);
  std::vector<int64_t> y(a.size());
  const auto compute = [&](const auto& scaled) {
    for (size_t i = 0; i < y.size(); ++i) {
      y[i] = encode(scaled(static_cast<float>(a[i]), static_cast<float>(b[i])));
    }
  };
  using enum QuantizedBinary::Mode;
  const auto& op = call.op.Get<QuantizedBinary>();
  if (op.is_real()) {
    compute([&](float p, float q) {
      p = (p - a_zero) * a_scale;
      q = (q - b_zero) * b_scale;
      const float real = op.mode == kRealMul ? p * q : p + q;
      return std::round((op.mode == kRealAddRelu ? Max(real, 0.0f) : real) / y_scale) + y_zero;
    });
  } else if (op.mode == kAdd) {
    const float a_ratio = a_scale / y_scale;
    const float b_ratio = b_scale / y_scale;
    const float offset = y_zero - std::fma(a_zero, a_ratio, b_zero * b_ratio);
    compute([&](float p, float q) { return std::fma(p, a_ratio, std::fma(q, b_ratio, offset)); });
  } else {
    const float ratio = a_scale * b_scale / y_scale;
    compute([&](float p, float q) { return (p - a_zero) * (q - b_zero) * ratio + y_zero; });
  }
  call.Write(y);
}

void RunMeanPool(const Call& call) {
  using enum QuantizedMeanPool::Input;
  const Pool& pool = call.op.Get<QuantizedMeanPool>().pool;
  const Dims& x_shape = call.inputs[kX].shape;
  const Dims& y_shape = call.outputs[0].shape;
  const int64_t planes = y_shape[0] * y_shape[1];
  const int64_t x_pixels = ElementCount(Spatial(x_shape));
  const int64_t y_pixels = ElementCount(Spatial(y_shape));
  const float x_scale = SingleValue(call, kXScale);
  const float y_scale = SingleValue(call, kYScale);
  const float y_zero = SingleValue(call, kYZeroPoint);
  const auto x_zero = static_cast<int64_t>(SingleValue(call, kXZeroPoint));
  std::vector<int64_t> x = call.Read<int64_t>(kX);
  for (int64_t& code : x) code -= x_zero;

  const Encoder encode(call.outputs[0].dtype);
  std::vector<int64_t> y(planes * y_pixels);
  if (call.op.Get<QuantizedMeanPool>().CoversImage(x_shape)) {
    const float multiplier = x_scale / (y_scale * static_cast<float>(x_pixels));
    for (int64_t plane = 0; plane < planes; ++plane) {
      const int64_t* image = &x[plane * x_pixels];
      const int64_t sum = std::accumulate(image, image + x_pixels, int64_t{0});
      y[plane] = encode(static_cast<float>(sum) * multiplier, y_zero);
    }
    return call.Write(y);
  }

  const std::vector<WindowAxis> axes = pool.Axes(x_shape);
  int64_t pixel = 0;
  ForEachIndex(Spatial(y_shape), [&](const Dims& out) {
    const std::vector<Tap> taps = TapsOf(axes, out);
    Spend(planes * std::ssize(taps));
    float divisor = 1;
    for (int i = 0; i < out.size(); ++i)
      divisor *= static_cast<float>(pool.Divisor(axes[i], out[i]));
    for (int64_t plane = 0; plane < planes; ++plane) {
      float sum = 0;
      for (const Tap& tap : taps)
        sum += static_cast<float>(x[plane * x_pixels + tap.pixel]) * x_scale;
      y[plane * y_pixels + pixel] = encode(sum / divisor / y_scale + y_zero);
    }
    ++pixel;
  });
  call.Write(y);
}

void RunLookup(const Call& call) {
  const std::vector<int64_t> table = call.Read<int64_t>(1);
  std::vector<int64_t> codes = call.Read<int64_t>(0);
  for (int64_t& code : codes) code = table[static_cast<uint8_t>(code)];
  call.Write(codes);
}

const Register<Lookup> kLookup(Reference<RunLookup>());
const Register<QuantizedBinary> kBinary(Reference<RunBinary>());
const Register<QuantizedMeanPool> kMeanPool(Reference<RunMeanPool>());

}  // namespace
}  // namespace relite::naive
