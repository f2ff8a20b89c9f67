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

const Register<Pool, AdaptivePool> kWindowed({
    .name = "windowed",
    .decline =
        [](const Problem& problem) {
          const char* reason = DeclineUnlessFloat32(problem);
          return reason != nullptr ? reason : DeclineUnlessImage(problem);
        },
    .input_layout = [](const Problem&,
                       int input) { return input == 0 ? Layout::kChannelsLast : Layout::kAny; },
    .output_layout = Layout::kChannelsLast,
    .cost = [](const Problem&) { return 1.0; },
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
