#include "dnn/ops/conv.h"

#include "dnn/core/work.h"
#include "dnn/naive/epilogue.h"
#include "dnn/naive/evaluate.h"
#include "dnn/naive/taps.h"
#include "dnn/ops/conv_chain.h"
#include "dnn/ops/conv_transpose.h"
#include "dnn/ops/conv_variants.h"
#include "dnn/ops/mask_conv.h"

namespace relite::naive {
namespace {

// Calls body(x, filter, y) with the row-major positions of every product in a convolution.
template <typename Body>
void ForEachProduct(const std::vector<WindowAxis>& axes, int64_t groups, const Dims& x,
                    const Dims& filter, const Dims& y, const Body& body) {
  const int64_t x_pixels = ElementCount(Spatial(x));
  const int64_t y_pixels = ElementCount(Spatial(y));
  const int64_t window = ElementCount(Spatial(filter));
  int64_t pixel = 0;
  ForEachIndex(Spatial(y), [&](const Dims& out) {
    const std::vector<Tap> taps = TapsOf(axes, out);
    for (int64_t n = 0; n < y[0]; ++n) {
      Spend(y[1] * (1 + filter[1] * (1 + std::ssize(taps))));
      for (int64_t oc = 0; oc < y[1]; ++oc) {
        const int64_t first_channel = oc / (y[1] / groups) * filter[1];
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

std::vector<double> Convolve(const Conv& conv, const Call& call) {
  const Dims& x_shape = call.inputs[0].shape;
  const Dims& filter_shape = call.inputs[1].shape;
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> filter = call.Read<double>(1);
  std::vector<double> y(call.outputs[0].count());
  ForEachProduct(conv.Axes(x_shape, filter_shape), conv.groups, x_shape, filter_shape,
                 call.outputs[0].shape,
                 [&](int64_t i, int64_t f, int64_t o) { y[o] += x[i] * filter[f]; });
  return y;
}

void RunConv(const Call& call) {
  const auto& conv = call.op.Get<Conv>();
  WriteWithEpilogue(call, Convolve(conv, call), 1, conv.activation);
}

void RunChain(const Call& call) {
  const auto& chain = call.op.Get<ConvChain>();
  std::vector<Operand> inputs;
  for (int i = 0; i < call.inputs.size(); ++i) {
    inputs.push_back(Operand::Absent());
    if (!call.inputs.has(i)) continue;
    inputs[i] = Operand::Of(Tensor(call.inputs[i].type()));
    Store(call.Read<double>(i), inputs[i], inputs[i].value.data());
  }
  Operand x = inputs[0];
  for (size_t i = 0; i < chain.links.size(); ++i)
    x = Operand::Of(Evaluate(chain.links[i], chain.InputsOf(i, inputs, x)).front());
  call.Write(Load<double>(x, x.value.data(), x.shape));
}

void RunMasked(const Call& call) {
  std::vector<double> y = Convolve(call.op.Get<MaskConv>().Unmasked(), call);
  const std::vector<int64_t> mask = call.Read<int64_t>(2, call.outputs[0].shape);
  for (size_t i = 0; i < y.size(); ++i) {
    if (mask[i] == 0) y[i] = 0;
  }
  call.Write(y);
}

void RunMaskPropagate(const Call& call) {
  const std::vector<WindowAxis> axes = call.op.Get<MaskPropagate>().Axes(call.inputs[0].shape);
  const std::vector<int64_t> mask = call.Read<int64_t>(0);
  std::vector<int64_t> result;
  ForEachIndex(call.outputs[0].shape, [&](const Dims& out) {
    result.push_back(std::ranges::any_of(TapsOf(axes, out),
                                         [&](const Tap& tap) { return mask[tap.pixel] != 0; }));
  });
  call.Write(result);
}

void RunTransposed(const Call& call) {
  const auto& conv = call.op.Get<ConvTranspose>();
  const Dims& x_shape = call.inputs[0].shape;
  const Dims& filter_shape = call.inputs[1].shape;
  const Dims& y_shape = call.outputs[0].shape;
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> filter = call.Read<double>(1);
  std::vector<double> y(call.outputs[0].count());
  ForEachProduct(conv.Axes(x_shape, filter_shape, y_shape), conv.groups, y_shape, filter_shape,
                 x_shape, [&](int64_t o, int64_t f, int64_t i) { y[o] += x[i] * filter[f]; });
  // The input after the bias is no residual here.
  const Operands without_size(call.inputs.data(),
                              std::min(call.inputs.size(), ConvTranspose::kSizeInput));
  WriteWithEpilogue({call.op, without_size, call.outputs, call.args}, std::move(y), 1,
                    conv.activation);
}

void RunBackwardFilter(const Call& call) {
  const Conv conv = call.op.Get<ConvBackwardFilter>().Forward();
  const Dims& x_shape = call.inputs[0].shape;
  const Dims& filter_shape = call.outputs[0].shape;
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> gradient = call.Read<double>(1);
  std::vector<double> filter(call.outputs[0].count());
  ForEachProduct(conv.Axes(x_shape, filter_shape), conv.groups, x_shape, filter_shape,
                 call.inputs[1].shape,
                 [&](int64_t i, int64_t f, int64_t o) { filter[f] += x[i] * gradient[o]; });
  call.Write(filter);
}

// ForEachProduct, for the products within one region.
template <typename Body>
void ForEachInRegion(const RegionConv& op, const Call& call, const Dims& x, const Dims& y,
                     const Body& body) {
  const auto labels_of = [&](int input, const Dims& image) {
    // Each channel reads the same labels.
    const Dims& strides = call.inputs[input].strides;
    Operand labels = {{call.inputs[input].dtype, image}, {strides[0], 0}};
    for (int axis = 1; axis < strides.size(); ++axis) labels.strides.push_back(strides[axis]);
    return Load<int64_t>(labels, call.args.input<void>(input), image);
  };
  const std::vector<int64_t> from = labels_of(RegionConv::kInputLabels, x);
  const std::vector<int64_t> to = labels_of(RegionConv::kOutputLabels, y);
  const Dims& filter = call.inputs[1].shape;
  ForEachProduct(op.Unrestricted().Axes(x, filter), op.groups, x, filter, y,
                 [&](int64_t i, int64_t f, int64_t o) {
                   if (from[i] == to[o]) body(i, f, o);
                 });
}

void RunRegion(const Call& call) {
  const std::vector<double> x = call.Read<double>(0);
  const std::vector<double> filter = call.Read<double>(1);
  std::vector<double> y(call.outputs[0].count());
  ForEachInRegion(call.op.Get<RegionConv>(), call, call.inputs[0].shape, call.outputs[0].shape,
                  [&](int64_t i, int64_t f, int64_t o) { y[o] += x[i] * filter[f]; });
  call.Write(y);
}

void RunRegionBackward(const Call& call) {
  const std::vector<double> dy = call.Read<double>(0);
  const std::vector<double> filter = call.Read<double>(1);
  std::vector<double> dx(call.outputs[0].count());
  ForEachInRegion(call.op.Get<RegionConvBackwardData>().forward, call, call.outputs[0].shape,
                  call.inputs[0].shape,
                  [&](int64_t i, int64_t f, int64_t o) { dx[i] += dy[o] * filter[f]; });
  call.Write(dx);
}

const Register<RegionConv> kRegion(Reference<RunRegion>());
const Register<RegionConvBackwardData> kRegionBackward(Reference<RunRegionBackward>());
const Register<MaskConv> kMasked(Reference<RunMasked>());
const Register<MaskPropagate> kMaskPropagate(Reference<RunMaskPropagate>());
const Register<ConvTranspose> kTransposed(Reference<RunTransposed>());
const Register<ConvChain> kChain(Reference<RunChain>());
const Register<Conv> kConv(Reference<RunConv>());
const Register<ConvBackwardFilter> kBackwardFilter(Reference<RunBackwardFilter>());

}  // namespace
}  // namespace relite::naive
