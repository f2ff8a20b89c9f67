#include "dnn/ops/pool.h"

#include <limits>

#include "dnn/naive/reference.h"
#include "dnn/naive/taps.h"

namespace relite::naive {
namespace {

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
    T divisor = 1;
    for (int i = 0; i < out.size(); ++i) divisor = Mul<T>(divisor, pool.Divisor(axes[i], out[i]));
    for (int64_t plane = 0; plane < y_shape[0] * y_shape[1]; ++plane) {
      T result = pool.mode == PoolMode::kMax ? kLowest : 0;
      for (const Tap& tap : taps) {
        const T value = x[plane * x_pixels + tap.pixel];
        result = pool.mode == PoolMode::kMax ? Max(result, value) : result + value;
      }
      y[plane * y_pixels + pixel] = pool.mode == PoolMode::kMax ? result : result / divisor;
    }
    ++pixel;
  });
  call.Write(y);
}

void Run(const Call& call) {
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) { RunAs<T>(call); });
}

const Register<Pool, AdaptivePool> kPool(Reference<Run>());

}  // namespace
}  // namespace relite::naive
