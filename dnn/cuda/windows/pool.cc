// Pool, AdaptivePool and PoolBackward.
#include "dnn/cuda/cost.h"
#include "dnn/cuda/float_types.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/loop_nest.h"
#include "dnn/cuda/windows/geometry.h"
#include "dnn/cuda/windows/pool_backward_kernel.h"
#include "dnn/cuda/windows/pool_kernel.h"
#include "dnn/ops/pool_backward.h"

namespace relite::cuda {
namespace {

constexpr double kTapMicroseconds = 0.05;  // For one thread, which waits for its loads.
// The kernels for any rank spend their time on index arithmetic. These count it in flops.
constexpr double kFlopsPerThread = 300;
constexpr double kFlopsPerTap = 120;

// The forward pooling that the operator is, or is the gradient of.
struct Pooling {
  explicit Pooling(const Problem& problem) {
    const Dims& x = problem.inputs[0].shape;
    const auto* backward = problem.op.As<PoolBackward>();
    const Pool pool =
        backward ? backward->forward : AsPool(problem.op, x, problem.outputs[0].shape);
    maximum = pool.mode == PoolMode::kMax;
    counts_padding = pool.mode == PoolMode::kMean;
    axes = pool.Axes(x);
  }

  bool maximum;
  bool counts_padding;
  std::vector<WindowAxis> axes;
};

const char* DeclineElements(const Problem& problem, const Pooling& pooling) {
  const DType dtype = problem.inputs[0].dtype;
  if (dtype == DType::kI8 || dtype == DType::kU8) {
    return TapCount(pooling.axes) < 1 << 23 ? nullptr : "sums 8-bit windows in 32 bits";
  }
  return dtype == DType::kF32 || dtype == DType::kF16
             ? nullptr
             : "takes only float32, float16, int8 and uint8";
}

template <typename Body>
Kernel VisitElement(DType dtype, const Body& body) {
  if (dtype == DType::kI8) return body(int8_t{});
  if (dtype == DType::kU8) return body(uint8_t{});
  return VisitFloat(dtype, body);
}

const char* DeclineQuads(const Problem& problem) {
  const Pooling pooling(problem);
  if (const char* reason = DeclineElements(problem, pooling)) return reason;
  return DeclinePlanar(pooling.axes);
}

const char* DeclineAnyRank(const Problem& problem) {
  const Pooling pooling(problem);
  if (const char* reason = DeclineElements(problem, pooling)) return reason;
  return DeclineSliding(pooling.axes);
}

Layout QuadsLayout(const Problem& problem, int input) {
  return input == 1 && problem.op.As<AdaptivePool>() ? Layout::kAny : Layout::kChannelsLast;
}

// Of a kernel in which each result has `taps` and `members` threads.
double CostOf(const Problem& problem, double taps, double members, bool any_rank) {
  const double flops =
      any_rank ? problem.outputs[0].count() * (members * kFlopsPerThread + taps * kFlopsPerTap) : 0;
  return kLaunchMicroseconds + std::max(MemoryTime(problem), taps / members * kTapMicroseconds) +
         flops / kFlopsPerMicrosecond;
}

template <typename T>
Kernel PrepareQuads(const Problem& problem) {
  const Pooling pooling(problem);
  const PlanarAxes planar(pooling.axes);
  const Operand& y = problem.outputs[0];
  const PoolQuads<T> prepared = {{pooling.maximum, pooling.counts_padding},
                                 planar.rows,
                                 planar.columns,
                                 PixelQuadsOf(y.shape),
                                 QuadImageOf<const T>(problem.inputs[0]),
                                 QuadImageOf<T>(y)};
  return [prepared](const Args& args) {
    PoolQuads<T> body = prepared;
    body.x = body.x.At(args.input<T>(0));
    body.y = body.y.At(args.output<T>());
    Launch(args, GridForItems(args.handle, body.quads.items), body);
  };
}

// Each member gets four taps or more, and teams shrink as the outputs alone fill the device.
Teams TeamsFor(const Problem& problem) {
  constexpr double kResidentThreads = 1 << 18;
  const double outputs = std::max<double>(problem.outputs[0].count(), 1);
  const double members = std::min(TapCount(Pooling(problem).axes) / 4, kResidentThreads / outputs);
  return Teams::Of(static_cast<int64_t>(members), /*interleaved=*/false);
}

Grid TeamsGrid(const Problem& problem) {
  return TeamsFor(problem).GridFor(std::max<int64_t>(problem.outputs[0].count(), 1));
}

template <typename T>
Kernel PrepareTeams(const Problem& problem) {
  using Body = PoolTeams<T>;
  const Pooling pooling(problem);
  const Operand& x = problem.inputs[0];
  const Operand& y = problem.outputs[0];
  const Body prepared = {
      .pooler = {pooling.maximum, pooling.counts_padding},
      .sliding = SlidingOf(pooling.axes),
      .teams = {TeamsFor(problem).size, /*interleaved=*/x.Has(Layout::kChannelsLast)},
      .outputs = ToLoops<Body::kOperands>(
          NestOf(y.shape, {y.strides, PlaneStrides(x), PixelNumbers(y.shape)})),
      .x_strides = SpatialStridesOf(x.strides),
  };
  return [prepared, grid = TeamsGrid(problem)](const Args& args) {
    Body body = prepared;
    body.x = args.input<T>(0);
    body.y = args.output<T>();
    Launch(args, grid, body);
  };
}

const Register<Pool, AdaptivePool> kQuads({
    .name = "channels_last",
    .decline = DeclineQuads,
    .input_layout = QuadsLayout,
    .output_layout = Layout::kChannelsLast,
    .cost =
        [](const Problem& problem) {
          return CostOf(problem, TapCount(Pooling(problem).axes), 1, false);
        },
    .prepare =
        [](const Problem& problem) {
          return VisitElement(problem.inputs[0].dtype,
                              [&]<typename T>(T) { return PrepareQuads<T>(problem); });
        },
});

const Register<Pool, AdaptivePool> kTeams({
    .name = "general",
    .decline =
        [](const Problem& problem) {
          if (const char* reason = DeclineAnyRank(problem)) return reason;
          return DeclineGrid<PoolTeams<float>>(problem.handle, TeamsGrid(problem));
        },
    .cost =
        [](const Problem& problem) {
          return CostOf(problem, TapCount(Pooling(problem).axes), TeamsFor(problem).size, true);
        },
    .prepare =
        [](const Problem& problem) {
          return VisitElement(problem.inputs[0].dtype,
                              [&]<typename T>(T) { return PrepareTeams<T>(problem); });
        },
});

template <typename T>
Kernel PrepareBackwardQuads(const Problem& problem) {
  const Pooling pooling(problem);
  const PlanarAxes planar(pooling.axes);
  const Operand& dx = problem.outputs[0];
  const PoolBackwardQuads<T> prepared = {pooling.maximum,
                                         pooling.counts_padding,
                                         planar.rows,
                                         planar.columns,
                                         PixelQuadsOf(dx.shape),
                                         QuadImageOf<const T>(problem.inputs[0]),
                                         QuadImageOf<const T>(problem.inputs[1]),
                                         QuadImageOf<const T>(problem.inputs[2]),
                                         QuadImageOf<T>(dx)};
  return [prepared](const Args& args) {
    PoolBackwardQuads<T> body = prepared;
    body.x = body.x.At(args.input<T>(0));
    body.y = body.y.At(args.input<T>(1));
    body.dy = body.dy.At(args.input<T>(2));
    body.dx = body.dx.At(args.output<T>());
    Launch(args, GridForItems(args.handle, body.quads.items), body);
  };
}

template <typename T>
Kernel PrepareBackwardElements(const Problem& problem) {
  using Body = PoolBackwardElements<T>;
  const Pooling pooling(problem);
  const Operand& y = problem.inputs[1];
  const Operand& dy = problem.inputs[2];
  const Operand& dx = problem.outputs[0];
  const LoopNest nest = NestOf(dx.shape, {dx.strides, problem.inputs[0].strides, PlaneStrides(y),
                                          PlaneStrides(dy), PixelNumbers(dx.shape)});
  const Body prepared = {pooling.maximum,
                         pooling.counts_padding,
                         SlidingOf(pooling.axes),
                         ToLoops<Body::kOperands>(nest),
                         SpatialStridesOf(y.strides),
                         SpatialStridesOf(dy.strides)};
  return [prepared](const Args& args) {
    Body body = prepared;
    body.x = args.input<T>(0);
    body.y = args.input<T>(1);
    body.dy = args.input<T>(2);
    body.dx = args.output<T>();
    Launch(args, GridForItems(args.handle, body.inputs.items), body);
  };
}

const Register<PoolBackward> kBackwardQuads({
    .name = "channels_last",
    .decline = DeclineQuads,
    .input_layout = QuadsLayout,
    .output_layout = Layout::kChannelsLast,
    .cost =
        [](const Problem& problem) {
          return CostOf(problem, WindowsOnAnInput(Pooling(problem).axes), 1, false);
        },
    .prepare =
        [](const Problem& problem) {
          return VisitFloat(problem.inputs[0].dtype,
                            [&]<typename T>(T) { return PrepareBackwardQuads<T>(problem); });
        },
});

const Register<PoolBackward> kBackwardElements({
    .name = "general",
    .decline = DeclineAnyRank,
    .cost =
        [](const Problem& problem) {
          return CostOf(problem, WindowsOnAnInput(Pooling(problem).axes), 1, true);
        },
    .prepare =
        [](const Problem& problem) {
          return VisitFloat(problem.inputs[0].dtype,
                            [&]<typename T>(T) { return PrepareBackwardElements<T>(problem); });
        },
});

}  // namespace
}  // namespace relite::cuda
