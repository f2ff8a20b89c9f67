#include "dnn/core/algorithm.h"
#include "dnn/cpu/color_kernel.h"

namespace relite::cpu {
namespace {

Kernel Prepare(const Problem& problem) {
  const Operand& y = problem.outputs[0];
  return [op = problem.op.Get<ConvertColor>(),
          convert = ColorKernelFor(problem.handle.isa, y.dtype), shape = y.shape,
          size = SizeOf(y.dtype)](const Args& args) {
    const int64_t height = shape[1], width = shape[2];
    const ConvertColor::Chroma chroma = op.ChromaOf(height, width);
    const uint8_t* x = args.input<uint8_t>(0);
    args.handle.ParallelRanges(
        shape[0] * height, width * size / 2, [&](int64_t first, int64_t last, int) {
          const auto out = [&](int64_t line) {
            return args.output<uint8_t>() + line * width * shape[3] * size;
          };
          if (!op.reads_frame()) {
            return convert(op, {x + first * width * ChannelsOf(op.source) * size, out(first),
                                (last - first) * width});
          }
          for (int64_t line = first; line < last; ++line) {
            const int64_t row = line % height;
            const uint8_t* frame = x + (line - row) / 2 * 3 * width;
            const uint8_t* shared = frame + row / 2 * chroma.row_stride;
            convert(op,
                    {frame + row * width, out(line), width, shared + chroma.u, shared + chroma.v});
          }
        });
  };
}

const Register<ConvertColor> kVectorized({
    .name = "vectorized",
    .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .prepare = Prepare,
});

}  // namespace
}  // namespace relite::cpu
