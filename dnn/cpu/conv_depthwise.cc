#include "dnn/core/work.h"
#include "dnn/cpu/conv_common.h"
#include "dnn/cpu/depthwise_kernel.h"
#include "dnn/cpu/gemm_kernel.h"
#include "dnn/cpu/weights.h"

namespace relite::cpu {
namespace {

const char* Decline(const Problem& problem) {
  if (const char* reason = DeclineConv(problem)) return reason;
  const ConvGeometry g(problem);
  if (!g.is_depthwise()) return "takes only one input and one output channel per group";
  return DeclineEndlessLine(static_cast<double>(g.x.output) * g.taps() * CeilDiv(g.groups, 16));
}

int64_t PackedFloats(const ConvGeometry& g) {
  return CheckedMul(RoundUp(g.groups, kDepthwiseBlock), g.taps());
}

Kernel Prepare(const Problem& problem) {
  const ConvGeometry g(problem);
  const Operand& filter = problem.inputs[1];
  Weights weights(problem, 1, "depthwise", PackedFloats(g),
                  [g, offsets = FilterOffsets(filter), stride = filter.strides[0]](
                      const float* source, float* packed) {
                    for (int64_t first = 0; first < g.groups; first += kDepthwiseBlock) {
                      for (const int64_t offset : offsets) {
                        for (int64_t c = first; c < first + kDepthwiseBlock; ++c)
                          *packed++ = c < g.groups ? source[c * stride + offset] : 0;
                      }
                    }
                  });
  const Isa isa = problem.handle.isa;
  const DepthwiseShape shape = {g.y,
                                g.x,
                                g.groups,
                                g.in_stride,
                                g.residual_stride,
                                g.out_stride,
                                Finish::Of(problem.op.Get<Conv>().activation, isa)};
  return [shape, lines = g.images * g.y.output, cycles = g.x.output * PackedFloats(g) / 16,
          weights = std::move(weights), run = DepthwiseKernelFor(isa)](const Args& args) {
    const float* packed = weights.Get(args);
    args.handle.ParallelRanges(lines, cycles, [&](int64_t first, int64_t last, int) {
      for (int64_t line = first; line < last; ++line) {
        const int64_t image = line / shape.y.output;
        const int64_t pixel = line * shape.x.output;
        run(shape, {args.input(0) + image * shape.y.input * shape.x.input * shape.in_stride,
                    line % shape.y.output, packed, args.input(kBiasInput),
                    Advanced(args.input(kResidualInput), pixel * shape.residual_stride),
                    args.output() + pixel * shape.out_stride});
      }
    });
  };
}

const Register<Conv> kDepthwise({
    .name = "depthwise",
    .decline = Decline,
    .input_layout = ConvInputLayout,
    .output_layout = Layout::kChannelsLast,
    .in_place_inputs = 1 << kResidualInput,
    .workspace =
        [](const Problem& problem) {
          return Weights::WorkspaceBytes(problem.inputs[1], PackedFloats(ConvGeometry(problem)));
        },
    .cost =
        [](const Problem& problem) {
          const ConvGeometry g(problem);
          // One vector a cycle.
          return static_cast<double>(g.out_pixels()) * g.taps() *
                 CeilDiv(g.groups, GemmKernels::For(problem.handle.isa).lanes);
        },
    .prepare = Prepare,
});

}  // namespace
}  // namespace relite::cpu
