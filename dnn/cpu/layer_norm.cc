#include "dnn/core/kernel_offer.h"
#include "dnn/cpu/common.h"
#include "dnn/cpu/layer_norm_kernel.h"
#include "dnn/ops/normalize.h"

namespace relite::cpu {
namespace {

Kernel Prepare(const Problem& problem) {
  KernelOffer::Make(problem);
  const auto& op = problem.op.Get<LayerNorm>();
  const Operand& x = problem.inputs[0];
  const int64_t length = ElementCount(x.shape.Sub(NormalizeAxis(op.axis, x.rank()), x.rank()));
  return [length, rows = x.count() / length, epsilon = op.epsilon,
          kernel = LayerNormKernelFor(problem.handle.isa)](const Args& args) {
    args.handle.ParallelRanges(rows, length / 2 + 50, [&](int64_t first, int64_t last, int) {
      kernel(args.input(0) + first * length, last - first, length, epsilon, args.input(1),
             args.input(2), args.output() + first * length);
    });
  };
}

const Register<LayerNorm> kVectorized({
    .name = "vectorized",
    .decline = DeclineUnlessFloat32,
    .input_layout = [](const Problem&, int) { return Layout::kRowMajor; },
    .output_layout = Layout::kRowMajor,
    .in_place_inputs = 1,
    .prepare = Prepare,
});

}  // namespace
}  // namespace relite::cpu
