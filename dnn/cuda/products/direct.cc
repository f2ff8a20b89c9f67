// The convolutions that no faster kernel takes, and ConvBackwardFilter.
#include "dnn/cuda/cost.h"
#include "dnn/cuda/float_types.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/products/direct_kernel.h"
#include "dnn/ops/conv.h"

namespace relite::cuda {
namespace {

Volume::Strides StridesOf(const Operand& operand) {
  Volume::Strides strides = {operand.strides[0], operand.strides[1]};
  std::copy_backward(operand.strides.begin() + 2, operand.strides.end(), std::end(strides.spatial));
  return strides;
}

Volume VolumeOf(const Conv& conv, const Operand& x, const Operand& filter, const Operand& y) {
  Volume volume = {.out_channels = Divisor::Of(y.shape[1]),
                   .group_outputs = Divisor::Of(y.shape[1] / conv.groups),
                   .group_inputs = filter.shape[1],
                   .taps = ElementCount(filter.shape.Sub(2, filter.rank())),
                   .pixels = y.shape[0] * ElementCount(y.shape.Sub(2, y.rank())),
                   .x = StridesOf(x),
                   .filter = StridesOf(filter),
                   .y = StridesOf(y)};
  std::vector<WindowAxis> axes = conv.Axes(x.shape, filter.shape);
  axes.insert(axes.begin(), Volume::kAxes - axes.size(), {1, 1, 1, 1, 1, 0, 0});
  std::ranges::transform(axes, volume.axes, [](const WindowAxis& axis) -> Volume::Axis {
    return {Divisor::Of(axis.output),
            Divisor::Of(axis.size),
            axis.input,
            axis.stride,
            axis.dilation,
            axis.pad_begin};
  });
  return volume;
}

const char* DeclineVolume(const Problem& problem) {
  if (problem.inputs[0].rank() > 2 + Volume::kAxes) return "takes at most three spatial axes";
  return DeclineUnlessFloat(problem.inputs[0]);
}

// Of `results` sums of `terms` products, `width` of which are under way at once.
double CostOf(const Problem& problem, double results, double terms, double width) {
  constexpr double kEfficiency = 0.03;        // Each product needs two loads.
  constexpr double kTermMicroseconds = 0.05;  // For one thread, which waits for those loads.
  return kLaunchMicroseconds +
         std::max({MemoryTime(problem), terms / width * kTermMicroseconds,
                   2 * results * terms / (kEfficiency * kFlopsPerMicrosecond)});
}

template <typename T>
Kernel PrepareForward(const Problem& problem) {
  const auto& conv = problem.op.Get<Conv>();
  const Operands inputs = problem.inputs;
  DirectConv<T> prepared = {VolumeOf(conv, inputs[0], inputs[1], problem.outputs[0]),
                            problem.outputs[0].count(), Activate::Of(conv.activation)};
  if (inputs.has(kBiasInput)) prepared.bias_stride = inputs[kBiasInput].strides[0];
  if (inputs.has(kResidualInput)) prepared.residual_strides = StridesOf(inputs[kResidualInput]);
  return [prepared, grid = GridForItems(problem.handle, prepared.results)](const Args& args) {
    DirectConv<T> body = prepared;
    body.x = args.input<T>(0);
    body.filter = args.input<T>(1);
    body.bias = args.input<T>(kBiasInput);
    body.residual = args.input<T>(kResidualInput);
    body.y = args.output<T>();
    Launch(args, grid, body);
  };
}

const Register<Conv> kDirect({
    .name = "direct",
    .decline = DeclineVolume,
    .cost =
        [](const Problem& problem) {
          const Dims& filter = problem.inputs[1].shape;
          return CostOf(problem, problem.outputs[0].count(),
                        ElementCount(filter.Sub(1, filter.size())), 1);
        },
    .prepare =
        [](const Problem& problem) {
          return VisitFloat(problem.inputs[0].dtype,
                            [&]<typename T>(T) { return PrepareForward<T>(problem); });
        },
});

int64_t GradientPixels(const Problem& problem) {
  const Dims& y = problem.inputs[1].shape;
  return y[0] * ElementCount(y.Sub(2, y.size()));
}

// A block reads at least 8 neighbouring channels of a pixel.
Teams GradientTeams(const Problem& problem) {
  return Teams::Of(std::min<int64_t>(CeilDiv(GradientPixels(problem), 4), Teams::kThreads / 8),
                   /*interleaved=*/true);
}

Grid GradientGrid(const Problem& problem) {
  return GradientTeams(problem).GridFor(problem.outputs[0].count());
}

template <typename T>
Kernel PrepareGradient(const Problem& problem) {
  const Operand& filter = problem.outputs[0];
  const FilterGradient<T> prepared = {VolumeOf(problem.op.Get<ConvBackwardFilter>().Forward(),
                                               problem.inputs[0], filter, problem.inputs[1]),
                                      filter.count(), Divisor::Of(filter.shape[1]),
                                      GradientTeams(problem)};
  return [prepared, grid = GradientGrid(problem)](const Args& args) {
    FilterGradient<T> body = prepared;
    body.x = args.input<T>(0);
    body.gradient = args.input<T>(1);
    body.filter = args.output<T>();
    Launch(args, grid, body);
  };
}

const Register<ConvBackwardFilter> kGradient({
    .name = "direct",
    .decline = [](const Problem& problem) -> const char* {
      if (const char* reason = DeclineVolume(problem)) return reason;
      return DeclineGrid<FilterGradient<float>>(problem.handle, GradientGrid(problem));
    },
    .cost =
        [](const Problem& problem) {
          return CostOf(problem, problem.outputs[0].count(), GradientPixels(problem),
                        GradientTeams(problem).size);
        },
    .prepare =
        [](const Problem& problem) {
          return VisitFloat(problem.inputs[0].dtype,
                            [&]<typename T>(T) { return PrepareGradient<T>(problem); });
        },
});

}  // namespace
}  // namespace relite::cuda
