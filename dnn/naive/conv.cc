#include "dnn/ops/conv.h"

#include "dnn/naive/epilogue.h"
#include "dnn/naive/taps.h"

namespace relite::naive {
namespace {

// Calls body(x, filter, y) with the row-major positions of every product in a convolution.
template <typename Body>
void ForEachProduct(const Conv& conv, const Dims& x, const Dims& filter, const Dims& y,
                    const Body& body) {
  const std::vector<WindowAxis> axes = conv.Axes(x, filter);
  const int64_t x_pixels = ElementCount(Spatial(x));
  const int64_t y_pixels = ElementCount(Spatial(y));
  const int64_t window = ElementCount(Spatial(filter));
  int64_t pixel = 0;
  ForEachIndex(Spatial(y), [&](const Dims& out) {
    const std::vector<Tap> taps = TapsOf(axes, out);
    for (int64_t n = 0; n < y[0]; ++n) {
      for (int64_t oc = 0; oc < y[1]; ++oc) {
        const int64_t first_channel = oc / (y[1] / conv.groups) * filter[1];
        for (int64_t c = 0; c < filter[1]; ++c) {
          for (const Tap& tap : taps) {
            body((n * x[1] + first_channel + c) * x_pixels + tap.pixel,
                 (oc * filter[1] + c) * window + tap.window, (n * y[1] + oc) * y_pixels + pixel);
          }
        }
      }
    }
    ++pixel;
  });
}

void RunConv(const Call& call) {
  const auto& conv = call.op.Get<Conv>();
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> filter = call.Read<double>(1);
  std::vector<double> y(call.outputs[0].count());
  ForEachProduct(conv, call.inputs[0].shape, call.inputs[1].shape, call.outputs[0].shape,
                 [&](int64_t i, int64_t f, int64_t o) { y[o] += x[i] * filter[f]; });
  WriteWithEpilogue(call, std::move(y), 1, conv.activation);
}

void RunBackwardFilter(const Call& call) {
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> gradient = call.Read<double>(1);
  std::vector<double> filter(call.outputs[0].count());
  ForEachProduct(call.op.Get<ConvBackwardFilter>().Forward(), call.inputs[0].shape,
                 call.outputs[0].shape, call.inputs[1].shape,
                 [&](int64_t i, int64_t f, int64_t o) { filter[f] += x[i] * gradient[o]; });
  call.Write(filter);
}

const Register<Conv> kConv(Reference<RunConv>());
const Register<ConvBackwardFilter> kBackwardFilter(Reference<RunBackwardFilter>());

}  // namespace
}  // namespace relite::naive
