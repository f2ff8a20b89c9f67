#include "dnn/ops/pool.h"

#include <limits>

#include "dnn/core/work.h"
#include "dnn/naive/reference.h"
#include "dnn/naive/taps.h"
#include "dnn/ops/pool_backward.h"
#include "dnn/ops/unpool.h"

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
    Spend(y_shape[0] * y_shape[1] * std::ssize(taps));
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
      Spend(y_shape[0] * y_shape[1]);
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

// Calls body(taps, x_start, y_position) for each window in each plane of an image of `shape`.
template <typename Body>
void ForEachWindow(const std::vector<WindowAxis>& axes, const Dims& shape, const Body& body) {
  const Dims windows = Spatial(WindowedShape(1, 1, axes));
  const int64_t x_pixels = ElementCount(Spatial(shape));
  const int64_t y_pixels = ElementCount(windows);
  int64_t pixel = 0;
  ForEachIndex(windows, [&](const Dims& out) {
    const std::vector<Tap> taps = TapsOf(axes, out);
    Spend(shape[0] * shape[1] * std::ssize(taps));
    for (int64_t plane = 0; plane < shape[0] * shape[1]; ++plane) {
      body(taps, plane * x_pixels, plane * y_pixels + pixel);
    }
    ++pixel;
  });
}

// The offset under `strides` of the element at a row-major position in `shape`.
int64_t Restrided(int64_t position, const Dims& shape, const Dims& strides) {
  int64_t offset = 0;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    offset += position % shape[axis] * strides[axis];
    position /= shape[axis];
  }
  return offset;
}

void RunIndices(const Call& call) {
  const auto& op = call.op.Get<MaxPoolIndices>();
  const Dims& shape = call.inputs[0].shape;
  Dims order = RowMajorOrder(shape.size());
  if (op.column_major) std::reverse(order.begin() + 2, order.end());
  const Dims strides = CompactStrides(shape, order);
  std::vector<int64_t> indices(call.outputs[0].count(), -1);
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) {
    const std::vector<T> x = call.Read<T>(0);
    ForEachWindow(op.pool.Axes(shape), shape, [&](const auto& taps, int64_t start, int64_t out) {
      if (taps.empty()) return;
      int64_t best = start + taps[0].pixel;
      for (const Tap& tap : taps) {
        const T value = x[start + tap.pixel];
        if (!std::isnan(x[best]) && (std::isnan(value) || value > x[best]))
          best = start + tap.pixel;
      }
      indices[out] = Restrided(best, shape, strides);
    });
  });
  call.Write(indices);
}

void RunLp(const Call& call) {
  const auto& op = call.op.Get<LpPool>();
  const Dims& shape = call.inputs[0].shape;
  std::vector<double> powers = call.Read<double>(0);
  for (double& value : powers) value = std::pow(std::abs(value), op.p);
  std::vector<double> y(call.outputs[0].count());
  ForEachWindow(op.Sized(shape).Axes(shape), shape,
                [&](const auto& taps, int64_t start, int64_t out) {
                  for (const Tap& tap : taps) y[out] += powers[start + tap.pixel];
                  y[out] = std::pow(y[out], 1.0 / op.p);
                });
  call.Write(y);
}

void RunUnpool(const Call& call) {
  const Dims indexed = call.op.Get<MaxUnpool>().IndexedShape(call.inputs[0].shape);
  const int64_t count = ElementCount(indexed);
  const Dims strides = RowMajorStrides(call.outputs[0].shape);
  const std::vector<int64_t> indices = call.Read<int64_t>(1);
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) {
    const std::vector<T> x = call.Read<T>(0);
    std::vector<T> y(call.outputs[0].count());
    for (size_t i = 0; i < x.size(); ++i) {
      Require(0 <= indices[i] && indices[i] < count, "index ", indices[i], " is out of range for ",
              count, " elements");
      y[Restrided(indices[i], indexed, strides)] = x[i];
    }
    call.Write(y);
  });
}

void RunCol2Im(const Call& call) {
  const Dims& shape = call.outputs[0].shape;
  const Dims size = call.inputs[2].value.ToDims();
  const int64_t tap_count = ElementCount(size);
  const int64_t windows = call.inputs[0].shape[2];
  const std::vector<WindowAxis> axes = call.op.Get<Col2Im>().window.Resolve(shape, size);
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) {
    const std::vector<T> columns = call.Read<T>(0);
    std::vector<T> image(call.outputs[0].count());
    ForEachWindow(axes, shape, [&](const auto& taps, int64_t start, int64_t window) {
      const T* column = &columns[window / windows * tap_count * windows + window % windows];
      for (const Tap& tap : taps) {
        image[start + tap.pixel] = Add(image[start + tap.pixel], column[tap.window * windows]);
      }
    });
    call.Write(image);
  });
}

// Calls body(pixel, place) with the row-major positions of each element in the image and among the
// windows.
template <typename Body>
void ForEachCovered(const SlidingWindows& op, const Dims& image, const Body& body) {
  const int64_t tap_count = ElementCount(op.size);
  ForEachWindow(op.Axes(image), image, [&](const auto& taps, int64_t start, int64_t window) {
    for (const Tap& tap : taps) body(start + tap.pixel, window * tap_count + tap.window);
  });
}

void RunWindows(const Call& call) {
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) {
    const std::vector<T> image = call.Read<T>(0);
    std::vector<T> windows(call.outputs[0].count());
    ForEachCovered(call.op.Get<SlidingWindows>(), call.inputs[0].shape,
                   [&](int64_t pixel, int64_t place) { windows[place] = image[pixel]; });
    call.Write(windows);
  });
}

void RunWindowsTranspose(const Call& call) {
  VisitWide(call.inputs[0].dtype, [&]<typename T>(T) {
    const std::vector<T> windows = call.Read<T>(0);
    std::vector<T> image(call.outputs[0].count());
    ForEachCovered(
        call.op.Get<SlidingWindowsTranspose>().forward, call.outputs[0].shape,
        [&](int64_t pixel, int64_t place) { image[pixel] = Add(image[pixel], windows[place]); });
    call.Write(image);
  });
}

const Register<SlidingWindows> kWindows(Reference<RunWindows>());
const Register<SlidingWindowsTranspose> kWindowsTranspose(Reference<RunWindowsTranspose>());
const Register<MaxPoolIndices> kIndices(Reference<RunIndices>());
const Register<LpPool> kLp(Reference<RunLp>());
const Register<MaxUnpool> kUnpool(Reference<RunUnpool>());
const Register<Col2Im> kCol2Im(Reference<RunCol2Im>());
const Register<PoolBackward> kBackward(Reference<RunBackward>());
const Register<Pool, AdaptivePool> kPool(Reference<Run>());

}  // namespace
}  // namespace relite::naive
