#include <utility>

#include "dnn/core/work.h"
#include "dnn/cpu/common.h"
#include "dnn/cpu/pool_kernel.h"
#include "dnn/cpu/reduction.h"

namespace relite::cpu {
namespace {

Pool PoolOf(const Problem& problem) {
  return AsPool(problem.op, problem.inputs[0].shape, problem.outputs[0].shape);
}

std::vector<PoolTaps> TapsAlong(const Pool& pool, const WindowAxis& axis) {
  std::vector<PoolTaps> taps(axis.output);
  for (int64_t out = 0; out < axis.output; ++out) {
    const int64_t first = axis.FirstTap(out);
    taps[out] = {axis.Position(out, first), axis.EndTap(out) - first,
                 1.0f / pool.Divisor(axis, out)};
  }
  return taps;
}

Kernel PrepareWindowed(const Problem& problem) {
  const Pool pool = PoolOf(problem);
  const ImageGeometry g(problem, pool.Axes(problem.inputs[0].shape));
  const int64_t taps = std::min(g.y.size, g.y.input) * std::min(g.x.size, g.x.input);
  return [g, rows = TapsAlong(pool, g.y), columns = TapsAlong(pool, g.x),
          cycles = g.x.output * taps * CeilDiv(g.in_channels, 16),
          run = PoolKernelFor(problem.handle.isa, pool.mode)](const Args& args) {
    args.handle.ParallelRanges(
        g.images * g.y.output, cycles, [&](int64_t first, int64_t last, int) {
          for (int64_t line = first; line < last; ++line) {
            const float* image =
                args.input(0) + line / g.y.output * g.y.input * g.x.input * g.in_stride;
            run(g, rows[line % g.y.output], columns.data(), image,
                args.output() + line * g.x.output * g.out_stride);
          }
        });
  };
}

// Always three: depth, height and width.
std::vector<WindowAxis> VolumeAxes(const Problem& problem) {
  std::vector<WindowAxis> axes = PoolOf(problem).Axes(problem.inputs[0].shape);
  axes.insert(axes.begin(), 3 - axes.size(), {1, 1, 1, 1, 1, 0, 0});
  return axes;
}

// The costs count the pixels that one output line reads and writes.
double Reads(const WindowAxis& axis) {
  return static_cast<double>(std::min(axis.size, axis.input));
}

double WindowedCost(const Problem& problem) {
  const std::vector<WindowAxis> axes = VolumeAxes(problem);
  return Reads(axes[1]) * Reads(axes[2]) * axes[2].output;
}

double SeparableCost(const Problem& problem) {
  const std::vector<WindowAxis> axes = VolumeAxes(problem);
  return (Reads(axes[0]) * Reads(axes[1]) + 2) * axes[2].input + Reads(axes[2]) * axes[2].output;
}

// Of the line that each thread reduces a window's lines to.
int64_t LineBytes(const Problem& problem) {
  const Dims& x = problem.inputs[0].shape;
  return RoundUp(TensorType{DType::kF32, {x[1], x.back()}}.bytes(), kAlignment);
}

Kernel PrepareSeparable(const Problem& problem) {
  const Pool pool = PoolOf(problem);
  const std::vector<WindowAxis> axes = VolumeAxes(problem);
  const WindowAxis z = axes[0], y = axes[1];
  ImageGeometry g(problem, {axes[2]});
  const int64_t pixel = std::exchange(g.in_stride, g.in_channels);
  const Isa isa = problem.handle.isa;
  return [g, z, y, pixel, slices = TapsAlong(pool, z), rows = TapsAlong(pool, y),
          columns = TapsAlong(pool, g.x), line_bytes = LineBytes(problem),
          cycles = static_cast<int64_t>(SeparableCost(problem)) * CeilDiv(g.in_channels, 16),
          reduce = StackKernelFor(isa, pool.mode),
          run = PoolKernelFor(isa, pool.mode)](const Args& args) {
    const int64_t in_line = g.x.input * pixel;
    args.handle.ParallelRanges(
        g.images * z.output * y.output, cycles, [&](int64_t first, int64_t last, int thread) {
          auto* reduced = reinterpret_cast<float*>(args.workspace + thread * line_bytes);
          for (int64_t line = first; line < last; ++line) {
            const PoolTaps& row = rows[line % y.output];
            const PoolTaps& slice = slices[line / y.output % z.output];
            const int64_t image = line / y.output / z.output;
            const int64_t start = (image * z.input + slice.first_pixel) * y.input + row.first_pixel;
            reduce({slice.count, z.dilation * y.input * in_line, row.count, y.dilation * in_line,
                    g.x.input, pixel, g.in_channels},
                   args.input(0) + start * in_line, reduced);
            run(g, {0, 1, slice.scale * row.scale}, columns.data(), reduced,
                args.output() + line * g.x.output * g.out_stride);
          }
        });
  };
}

Layout InputLayout(const Problem&, int input) {
  return input == 0 ? Layout::kChannelsLast : Layout::kAny;
}

// First across the lines of a window and then along the result, which overlapping windows share.
const Register<Pool, AdaptivePool> kSeparable({
    .name = "separable",
    .decline = [](const Problem& problem) -> const char* {
      if (const char* reason = DeclineUnlessFloat32(problem)) return reason;
      if (problem.inputs[0].rank() > 5) return "takes at most three spatial axes";
      return DeclineEndlessLine(SeparableCost(problem) * CeilDiv(problem.inputs[0].shape[1], 16));
    },
    .input_layout = InputLayout,
    .output_layout = Layout::kChannelsLast,
    .workspace =
        [](const Problem& problem) {
          return CheckedMul(problem.handle.threads, LineBytes(problem));
        },
    .cost = SeparableCost,
    .prepare = PrepareSeparable,
});

const Register<Pool, AdaptivePool> kWindowed({
    .name = "windowed",
    .decline =
        [](const Problem& problem) {
          if (const char* reason = DeclineUnlessFloat32(problem)) return reason;
          if (const char* reason = DeclineUnlessImage(problem)) return reason;
          return DeclineEndlessLine(WindowedCost(problem) *
                                    CeilDiv(problem.inputs[0].shape[1], 16));
        },
    .input_layout = InputLayout,
    .output_layout = Layout::kChannelsLast,
    .cost = WindowedCost,
    .prepare = PrepareWindowed,
});

// One window over the whole image is a reduction, which reads any layout and splits by channel.
const Register<Pool, AdaptivePool> kGlobal({
    .name = "global",
    .decline = [](const Problem& problem) -> const char* {
      if (const char* reason = DeclineUnlessFloat32(problem)) return reason;
      const auto is_whole = [](const WindowAxis& axis) {
        return axis.size == axis.input && axis.dilation == 1 && axis.pad_begin + axis.pad_end == 0;
      };
      return std::ranges::all_of(PoolOf(problem).Axes(problem.inputs[0].shape), is_whole)
                 ? nullptr
                 : "takes only a window over the whole image";
    },
    .prepare = [](const Problem& problem) -> Kernel {
      const Operand& x = problem.inputs[0];
      const Reduce::Mode mode =
          PoolOf(problem).mode == PoolMode::kMax ? Reduce::Mode::kMax : Reduce::Mode::kMean;
      return [reduction = Reduction(mode, x, RowMajorOrder(x.rank()).Sub(2, x.rank()),
                                    problem.outputs[0], problem.handle.isa)](const Args& args) {
        reduction.Run(args.handle, args.input(0), args.output());
      };
    },
});

}  // namespace
}  // namespace relite::cpu
