// RoiAlign, DeformConv and Correlation.
#include "dnn/ops/sample.h"

#include "dnn/cuda/loop_nest.h"
#include "dnn/cuda/windows/conv_kernel.h"
#include "dnn/cuda/windows/products.h"
#include "dnn/cuda/windows/sample_kernel.h"

namespace relite::cuda {
namespace {

int Narrow(int64_t value) { return static_cast<int>(value); }

const char* DeclineImage(const Problem& problem) {
  constexpr int64_t kLimit = 1 << 24;
  const Operand& x = problem.inputs[0];
  if (const char* reason = DeclineUnlessFloat(x)) return reason;
  if (x.rank() != 4 || x.count() == 0) return "takes only two spatial axes, and no empty image";
  const Dims& y = problem.outputs[0].shape;
  return std::max({x.shape[2], x.shape[3], y[2], y[3]}) < kLimit
             ? nullptr
             : "takes only axes shorter than 2^24";
}

template <typename T>
Planes<T> PlanesOf(const Operand& x) {
  return {nullptr,
          {x.strides[0], x.strides[1], x.strides[2], x.strides[3]},
          Narrow(x.shape[2]),
          Narrow(x.shape[3])};
}

OutputLoops LoopsOver(const Operand& y) {
  return ToLoops<5>(
      NestOf(y.shape, {y.strides, {1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}));
}

template <typename T>
Kernel PrepareRegions(const Problem& problem) {
  const auto& op = problem.op.Get<RoiAlign>();
  const Operand& x = problem.inputs[0];
  const auto axis = [&](int i) -> AlignRegions<T>::Axis {
    return {Narrow(op.size[i]), Narrow(op.samples[i]), Narrow(x.shape[2 + i])};
  };
  const AlignRegions<T> prepared = {.outputs = LoopsOver(problem.outputs[0]),
                                    .x = PlanesOf<T>(x),
                                    .images = x.shape[0],
                                    .rows = axis(0),
                                    .columns = axis(1),
                                    .scale = op.scale,
                                    .offset = op.offset,
                                    .least_side = op.least_side,
                                    .max = op.mode == RoiAlign::Mode::kMax,
                                    .clamps = op.clamps};
  return [prepared, has_indices = problem.inputs.has(2)](const Args& args) {
    AlignRegions<T> body = prepared;
    body.x.first = args.input<T>(0);
    body.regions = args.input<T>(1);
    body.batch_indices = has_indices ? args.input<int64_t>(2) : nullptr;
    body.y = args.output<T>();
    body.fault = StateOf(args.handle).fault;
    Launch(args, GridForItems(args.handle, body.outputs.items), body);
  };
}

const Register<RoiAlign> kRoiAlign({
    .name = "direct",
    .decline = [](const Problem& problem) -> const char* {
      const auto& op = problem.op.Get<RoiAlign>();
      if (op.samples.contains(0) ||
          (op.mode != RoiAlign::Mode::kMean && op.mode != RoiAlign::Mode::kMax))
        return "takes only means and maxima of a fixed number of samples";
      if (problem.inputs.has(2) && problem.inputs[2].dtype != DType::kI64)
        return "takes only int64 batch indices";
      return DeclineImage(problem);
    },
    .input_layout = [](const Problem&,
                       int input) { return input == 0 ? Layout::kAny : Layout::kRowMajor; },
    .cost = StreamingCost,
    .prepare =
        [](const Problem& problem) {
          return VisitFloat(problem.inputs[0].dtype,
                            [&]<typename T>(T) { return PrepareRegions<T>(problem); });
        },
});

// One launch samples the patches. They form an image with a line for each output pixel and a column
// for each tap, which a second launch convolves.
struct Deformation {
  explicit Deformation(const Problem& problem)
      : op(problem.op.Get<DeformConv>()),
        axes(op.window.Resolve(problem.inputs[0].shape, problem.inputs[1].shape.Sub(2, 4))),
        channels(problem.inputs[0].shape[1]),
        taps(axes[0].size * axes[1].size),
        shape{op.groups, problem.outputs[0].shape[0] * axes[0].output * axes[1].output,
              problem.outputs[0].shape[1] / op.groups, channels / op.groups} {}

  int64_t patch_elements() const { return ElementCount({shape.rows, taps, channels}); }

  const DeformConv& op;
  std::vector<WindowAxis> axes;
  int64_t channels, taps;
  ProductShape shape;
};

template <typename T>
Kernel PrepareDeformation(const Problem& problem) {
  const Deformation d(problem);
  const Operands inputs = problem.inputs;
  const Operand& filter = inputs[1];
  const Operand& y = problem.outputs[0];
  const DeformPatches<T> sampling = {
      .items = d.patch_elements(),
      .channels = Divisor::Of(d.channels),
      .group_channels = Divisor::Of(d.channels / DeformConv::OffsetGroupsOf(inputs)),
      .taps = Divisor::Of(d.taps),
      .out_width = Divisor::Of(y.shape[3]),
      .out_height = Divisor::Of(y.shape[2]),
      .rows = SlidingAxisOf(d.axes[0]),
      .columns = SlidingAxisOf(d.axes[1]),
      .x = PlanesOf<T>(inputs[0]),
      .offsets = PlanesOf<T>(inputs[DeformConv::kOffsetsInput]),
      .mask = inputs.has(DeformConv::kMaskInput) ? PlanesOf<T>(inputs[DeformConv::kMaskInput])
                                                 : Planes<T>{}};
  const int64_t rows = d.shape.rows;
  const ConvGeometry geometry = {
      .sliding = SlidingOf({{rows, rows, 1, 1, 1, 0, 0}, {d.taps, 1, d.taps, 1, 1, 0, 0}}),
      .pixels = Narrow(rows),
      .taps = Narrow(d.taps),
      .x = {0, 1, {{d.taps * d.channels, d.channels}}},
      .y = {0, 1, {{PixelStride(y.shape, y.strides)}}},
      .filter = {d.taps * d.shape.length, 1, {{0, d.shape.length}}},
      .filter_group_stride = filter.count() / d.op.groups};
  const TiledProducts<ConvOutput<T>> multiplying = {
      {.shape = d.shape, .geometry = geometry, .bias_stride = 1}};
  return [sampling, multiplying](const Args& args) {
    DeformPatches<T> first = sampling;
    first.x.first = args.input<T>(0);
    first.offsets.first = args.input<T>(DeformConv::kOffsetsInput);
    first.mask.first = args.input<T>(DeformConv::kMaskInput);
    first.patches = reinterpret_cast<T*>(args.workspace);
    Launch(args, GridForItems(args.handle, first.items), first);
    TiledProducts<ConvOutput<T>> second = multiplying;
    second.product.x = first.patches;
    second.product.filter = args.input<T>(1);
    second.product.bias = args.input<T>(DeformConv::kBiasInput);
    second.product.y = args.output<T>();
    Launch(args, TileGrid(second.product.shape), second);
  };
}

const Register<DeformConv> kDeformConv({
    .name = "sampled_tiles",
    .decline =
        [](const Problem& problem) {
          if (const char* reason = DeclineImage(problem)) return reason;
          const Deformation d(problem);
          if (const char* reason = DeclineProducts(problem, d.axes, d.shape)) return reason;
          return DeclineGrid<TiledProducts<ConvOutput<float>>>(problem.handle, TileGrid(d.shape));
        },
    .input_layout =
        [](const Problem&, int input) {
          if (input == DeformConv::kBiasInput) return Layout::kRowMajor;
          return input == 1 ? Layout::kDenseChannelsLast : Layout::kAny;
        },
    .output_layout = Layout::kChannelsLast,
    .workspace =
        [](const Problem& problem) {
          return CheckedMul(Deformation(problem).patch_elements(), SizeOf(problem.inputs[0].dtype));
        },
    .cost =
        [](const Problem& problem) {
          const Deformation d(problem);
          return StreamingCost(problem) + TiledCost(problem, d.shape, static_cast<double>(d.taps));
        },
    .prepare =
        [](const Problem& problem) {
          return VisitFloat(problem.inputs[0].dtype,
                            [&]<typename T>(T) { return PrepareDeformation<T>(problem); });
        },
});

template <typename T>
Kernel PrepareCorrelation(const Problem& problem) {
  const auto& op = problem.op.Get<Correlation>();
  const Correlate<T> prepared = {.outputs = LoopsOver(problem.outputs[0]),
                                 .first = PlanesOf<T>(problem.inputs[0]),
                                 .second = PlanesOf<T>(problem.inputs[1]),
                                 .channels = problem.inputs[0].shape[1],
                                 .side = Narrow(op.side()),
                                 .stride = Narrow(op.stride),
                                 .start = Narrow(op.Start(0)),
                                 .displacements = Narrow(op.displacements()),
                                 .spacing = Narrow(op.spacing),
                                 .distance = op.distance};
  return [prepared](const Args& args) {
    Correlate<T> body = prepared;
    body.first.first = args.input<T>(0);
    body.second.first = args.input<T>(1);
    body.y = args.output<T>();
    Launch(args, GridForItems(args.handle, body.outputs.items), body);
  };
}

// In planes, neighbouring threads read neighbouring elements.
const Register<Correlation> kCorrelation({
    .name = "direct",
    .decline = DeclineImage,
    .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .cost = StreamingCost,
    .prepare =
        [](const Problem& problem) {
          return VisitFloat(problem.inputs[0].dtype,
                            [&]<typename T>(T) { return PrepareCorrelation<T>(problem); });
        },
});

}  // namespace
}  // namespace relite::cuda
