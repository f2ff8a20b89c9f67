#include "dnn/ops/pool.h"

#include <limits>

#include "dnn/naive/reference.h"
#include "dnn/naive/taps.h"
#include "dnn/ops/pool_backward.h"

namespace relite::naive {
namespace {

double DivisorOf(const Pool& pool, const std::vector<WindowAxis>& axes, const Dims& out) {
  double divisor = 1;
  for (int i = 0; i < out.size(); ++i) divisor *= pool.Divisor(axes[i], out[i]);
  return divisor;
}

template <typename T>
T Mean(PoolMode mode, T sum, double divisor) {
  const double mean = sum / divisor;
  if constexpr (std::is_integral_v<T>) {
    if (divisor == 0) return 0;  // Dilation can make every tap miss the input.
    return static_cast<T>(mode == PoolMode::kMean ? std::trunc(mean) : std::round(mean));
  } else {
    return mean;
  }
}

template <typename T>
void RunAs(const Call& call) {
  const Dims& x_shape = call.inputs[0].shape;
  const Dims& y_shape = call.outputs[0].shape;
  const Pool pool = AsPool(call.op, x_shape, y_shape);
  const std::vector<WindowAxis> axes = pool.Axes(x_shape);
  const int64_t x_pixels = ElementCount(Spatial(x_shape));
  const int64_t y_pixels = ElementCount(Spatial(y_shape));
  const std::vector<T> x = call.Read<T>(0);
  std::vector<T> y(call.outputs[0].count());
  using Limits = std::numeric_limits<T>;
  constexpr T kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();

  int64_t pixel = 0;
  ForEachIndex(Spatial(y_shape), [&](const Dims& out) {
    const std::vector<Tap> taps = TapsOf(axes, out);
    const double divisor = DivisorOf(pool, axes, out);
    for (int64_t plane = 0; plane < y_shape[0] * y_shape[1]; ++plane) {
      T result = pool.mode == PoolMode::kMax ? kLowest : 0;
      for (const Tap& tap : taps) {
        const T value = x[plane * x_pixels + tap.pixel];
        result = pool.mode == PoolMode::kMax ? Max(result, value) : result + value;
      }
      y[plane * y_pixels + pixel] =
          pool.mode == PoolMode::kMax ? result : Mean(pool.mode, result, divisor);
    }
    ++pixel;
  });
  call.Write(y);
}

void Run(const Call& call) {
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) { RunAs<T>(call); });
}

void RunBackward(const Call& call) {
  const Pool& pool = call.op.Get<PoolBackward>().forward;
  const Dims& x_shape = call.inputs[0].shape;
  const Dims& y_shape = call.inputs[1].shape;
  const std::vector<WindowAxis> axes = pool.Axes(x_shape);
  const int64_t x_pixels = ElementCount(Spatial(x_shape));
  const int64_t y_pixels = ElementCount(Spatial(y_shape));
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> y = call.Read<double>(1);
  const std::vector<double> dy = call.Read<double>(2);
  std::vector<double> dx(x.size());

  int64_t pixel = 0;
  ForEachIndex(Spatial(y_shape), [&](const Dims& out) {
    const double divisor = DivisorOf(pool, axes, out);
    for (const Tap& tap : TapsOf(axes, out)) {
      for (int64_t plane = 0; plane < y_shape[0] * y_shape[1]; ++plane) {
        const int64_t i = plane * x_pixels + tap.pixel;
        const int64_t o = plane * y_pixels + pixel;
        if (pool.mode != PoolMode::kMax) {
          dx[i] += dy[o] / divisor;
        } else if (x[i] == y[o]) {
          dx[i] += dy[o];
        }
      }
    }
    ++pixel;
  });
  call.Write(dx);
}

const Register<PoolBackward> kBackward(Reference<RunBackward>());
const Register<Pool, AdaptivePool> kPool(Reference<Run>());

}  // namespace
}  // namespace relite::naive
