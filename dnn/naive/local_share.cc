#include "dnn/ops/local_share.h"

#include "dnn/core/work.h"
#include "dnn/naive/reference.h"
#include "dnn/naive/taps.h"

namespace relite::naive {
namespace {

// Calls body(x, filter, y) with the row-major positions of every product.
template <typename Body>
void ForEachProduct(const LocalShare& op, const Dims& x, const Dims& filter_shape, const Dims& y,
                    const Body& body) {
  const std::vector<WindowAxis> axes = op.Axes(x, filter_shape);
  const LocalShareFilter filter = LocalShareFilter::Of(filter_shape);
  const Dims strides =
      RowMajorStrides({filter.groups, filter.grid_rows, filter.grid_columns, filter.in_channels,
                       filter.rows * filter.columns, filter.out_channels});
  int64_t pixel = 0;
  ForEachIndex(Spatial(y), [&](const Dims& out) {
    const std::vector<Tap> taps = TapsOf(axes, out);
    const int64_t grid_row = out[0] / (y[2] / filter.grid_rows);
    const int64_t grid_column = out[1] / (y[3] / filter.grid_columns);
    for (int64_t n = 0; n < y[0]; ++n) {
      Spend(y[1] * (1 + filter.in_channels * (1 + std::ssize(taps))));
      for (int64_t oc = 0; oc < y[1]; ++oc) {
        const int64_t group = oc / filter.out_channels;
        for (int64_t c = 0; c < filter.in_channels; ++c) {
          for (const Tap& tap : taps) {
            body((n * x[1] + group * filter.in_channels + c) * x[2] * x[3] + tap.pixel,
                 OffsetOf({group, grid_row, grid_column, c, tap.window, oc % filter.out_channels},
                          strides),
                 (n * y[1] + oc) * y[2] * y[3] + pixel);
          }
        }
      }
    }
    ++pixel;
  });
}

void RunForward(const Call& call) {
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> filter = call.Read<double>(1);
  std::vector<double> y(call.outputs[0].count());
  ForEachProduct(call.op.Get<LocalShare>(), call.inputs[0].shape, call.inputs[1].shape,
                 call.outputs[0].shape,
                 [&](int64_t i, int64_t f, int64_t o) { y[o] += x[i] * filter[f]; });
  call.Write(y);
}

void RunBackwardData(const Call& call) {
  const std::vector<double> dy = call.Read<double>(0);
  const std::vector<double> filter = call.Read<double>(1);
  std::vector<double> dx(call.outputs[0].count());
  ForEachProduct(call.op.Get<LocalShareBackwardData>().forward, call.outputs[0].shape,
                 call.inputs[1].shape, call.inputs[0].shape,
                 [&](int64_t i, int64_t f, int64_t o) { dx[i] += dy[o] * filter[f]; });
  call.Write(dx);
}

void RunBackwardFilter(const Call& call) {
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> dy = call.Read<double>(1);
  std::vector<double> filter(call.outputs[0].count());
  ForEachProduct(call.op.Get<LocalShareBackwardFilter>().forward, call.inputs[0].shape,
                 call.outputs[0].shape, call.inputs[1].shape,
                 [&](int64_t i, int64_t f, int64_t o) { filter[f] += x[i] * dy[o]; });
  call.Write(filter);
}

const Register<LocalShare> kForward(Reference<RunForward>());
const Register<LocalShareBackwardData> kBackwardData(Reference<RunBackwardData>());
const Register<LocalShareBackwardFilter> kBackwardFilter(Reference<RunBackwardFilter>());

}  // namespace
}  // namespace relite::naive
