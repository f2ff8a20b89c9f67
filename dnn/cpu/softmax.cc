#include "dnn/cpu/common.h"
#include "dnn/cpu/softmax_kernel.h"
#include "dnn/cpu/strided_copy.h"
#include "dnn/ops/reduce.h"

namespace relite::cpu {
namespace {

constexpr int64_t kColumns = 64;
// Along a row this short, such as a pixel's classes, each step would wait for the one before.
constexpr int64_t kLongestShortRow = 47;

// Transposes a block of rows, so that each lane takes one.
Kernel PrepareShortRows(const Problem& problem, int64_t rows, int64_t length) {
  const Isa isa = problem.handle.isa;
  return [=, log = problem.op.Get<Softmax>().log,
          kernels = SoftmaxKernels::For(isa)](const Args& args) {
    args.handle.ParallelRanges(
        CeilDiv(rows, kColumns), length * kColumns, [&](int64_t first, int64_t last, int) {
          alignas(kAlignment) std::array<float, kLongestShortRow * kColumns> block;
          for (int64_t row = first * kColumns; row < last * kColumns; row += kColumns) {
            const int64_t count = std::min(kColumns, rows - row);
            CopyFloats(isa, {length, count, 1, length, count, 1}, args.input(0) + row * length,
                       block.data());
            kernels.columns(block.data(), length, count, count, log, block.data());
            CopyFloats(isa, {count, length, 1, count, length, 1}, block.data(),
                       args.output() + row * length);
          }
        });
  };
}

// A compact tensor in any order of axes is (outer, length, inner) in memory.
Kernel Prepare(const Problem& problem) {
  const auto& op = problem.op.Get<Softmax>();
  const Operand& x = problem.inputs[0];
  const int axis = NormalizeAxis(op.axis, x.rank());
  const int64_t length = x.shape[axis];
  const int64_t inner = length > 1 ? x.strides[axis] : x.count();
  const int64_t outer = x.count() / (length * inner);
  if (inner == 1 && length <= kLongestShortRow && outer >= kColumns)
    return PrepareShortRows(problem, outer, length);
  return [=, log = op.log, kernels = SoftmaxKernels::For(problem.handle.isa)](const Args& args) {
    const int64_t cuts = CeilDiv(inner, kColumns);
    args.handle.ParallelRanges(
        outer * cuts, length * std::min(inner, kColumns) + 50,
        [&](int64_t first, int64_t last, int) {
          for (int64_t item = first; item < last; ++item) {
            const int64_t column = item % cuts * kColumns;
            const int64_t offset = item / cuts * length * inner + column;
            if (inner == 1) {
              kernels.row(args.input(0) + offset, length, log, args.output() + offset);
            } else {
              kernels.columns(args.input(0) + offset, length, inner,
                              std::min(kColumns, inner - column), log, args.output() + offset);
            }
          }
        });
  };
}

const Register<Softmax> kVectorized({
    .name = "vectorized",
    .decline = DeclineUnlessFloat32,
    .input_layout = [](const Problem&, int) { return Layout::kCompact; },
    .output_layout = Layout::kCompact,
    .in_place_inputs = 1,
    .prepare = Prepare,
});

}  // namespace
}  // namespace relite::cpu
