#include "dnn/core/algorithm.h"
#include "dnn/cpu/cast_kernel.h"
#include "dnn/ops/elemwise.h"

namespace relite::cpu {
namespace {

CastKernel KernelFor(const Problem& problem) {
  return CastKernelFor(problem.handle.isa, problem.inputs[0].dtype, problem.outputs[0].dtype);
}

Kernel Prepare(const Problem& problem) {
  return [kernel = KernelFor(problem), count = problem.outputs[0].count(),
          from_size = SizeOf(problem.inputs[0].dtype),
          to_size = SizeOf(problem.outputs[0].dtype)](const Args& args) {
    constexpr int64_t kBlock = 256;  // Threads share no cache line of an aligned output.
    args.handle.ParallelRanges(CeilDiv(count, kBlock), kBlock / 4,
                               [&](int64_t first, int64_t last, int) {
                                 const int64_t begin = first * kBlock;
                                 kernel(args.input<std::byte>(0) + begin * from_size,
                                        std::min(last * kBlock, count) - begin,
                                        args.output<std::byte>() + begin * to_size);
                               });
  };
}

const Register<Cast> kVectorized({
    .name = "vectorized",
    .decline = [](const Problem& problem) -> const char* {
      return KernelFor(problem) != nullptr ? nullptr : "has no kernel for this pair of types";
    },
    .input_layout = [](const Problem&, int) { return Layout::kCompact; },
    .output_layout = Layout::kCompact,
    .prepare = Prepare,
});

}  // namespace
}  // namespace relite::cpu
