#include "dnn/ops/matmul.h"

#include "dnn/cpu/common.h"
#include "dnn/cpu/gemm.h"
#include "dnn/cpu/gemv_kernel.h"
#include "dnn/cpu/weights.h"

namespace relite::cpu {
namespace {

Dims Leading(const Dims& dims) { return dims.Sub(0, dims.size() - 2); }
int64_t RowStride(const Operand& matrix) { return matrix.strides[matrix.rank() - 2]; }

Panels PanelsOf(const Problem& problem, const Operand& right) {
  return {problem.handle.isa, right.shape[right.rank() - 2], right.shape.back()};
}

int64_t PackedFloats(const Problem& problem, const Operand& right) {
  return CheckedMul(ElementCount(Leading(right.shape)), PanelsOf(problem, right).packed_floats());
}

// The products' leading axes, with the strides of left, packed right, residual and output.
struct Batches {
  enum Operands { kLeft, kRight, kResidual, kOut };

  std::array<int64_t, 4> OffsetsOf(int64_t batch) const {
    std::array<int64_t, 4> offsets = {};
    for (int axis = shape.size() - 1; axis >= 0; batch /= shape[axis--]) {
      for (int i = 0; i < 4; ++i) offsets[i] += batch % shape[axis] * strides[i][axis];
    }
    return offsets;
  }

  Dims shape;
  std::array<Dims, 4> strides;
};

// For products of one contiguous row each.
Kernel PrepareRows(const Problem& problem, const Panels& panels, const Batches& batches,
                   Weights weights) {
  return [panels, batches, weights = std::move(weights), count = ElementCount(batches.shape),
          finish = Finish::Of(problem.op.Get<MatMul>().activation, problem.handle.isa),
          kernel = GemvKernelFor(problem.handle.isa, true)](const Args& args) {
    const float* packed = weights.Get(args);
    const int64_t cycles = panels.depth() * panels[0].width / 8;
    args.handle.ParallelRanges(
        count * panels.count(), cycles, [&](int64_t first, int64_t last, int) {
          for (int64_t item = first; item < last; ++item) {
            const std::array<int64_t, 4> at = batches.OffsetsOf(item / panels.count());
            kernel({args.input(0) + at[Batches::kLeft], panels.depth(),
                    packed + at[Batches::kRight], args.input(kBiasInput),
                    Advanced(args.input(kResidualInput), at[Batches::kResidual]),
                    args.output() + at[Batches::kOut], &finish},
                   panels[item % panels.count()]);
          }
        });
  };
}

Kernel Prepare(const Problem& problem) {
  const auto& op = problem.op.Get<MatMul>();
  const Operand left = op.Left(problem.inputs);
  const Operand right = op.Right(problem.inputs);
  const Operand& out = problem.outputs[0];
  const Operand& residual =
      problem.inputs.has(kResidualInput) ? problem.inputs[kResidualInput] : out;
  const Panels panels = PanelsOf(problem, right);

  Weights weights(
      problem, 1, op.transpose_b ? "matmul, turned" : "matmul", PackedFloats(problem, right),
      [panels, depth_stride = RowStride(right), shape = Leading(right.shape),
       strides = right.strides](const float* source, float* packed) {
        ForEachIndex(shape, [&](const Dims& batch) {
          panels.Pack(source + OffsetOf(batch, strides), depth_stride, strides.back(), packed);
          packed += panels.packed_floats();
        });
      },
      KernelOffer::Make(problem));

  const Dims shape = Leading(out.shape);
  Dims packed_strides = RowMajorStrides(Leading(right.shape));
  for (int64_t& stride : packed_strides) stride *= panels.packed_floats();
  Batches batches = {shape,
                     {BroadcastStrides(Leading(left.shape), left.strides, shape),
                      BroadcastStrides(Leading(right.shape), packed_strides, shape),
                      residual.strides, out.strides}};

  // Batches that share the right factor and follow each other in memory are just more rows.
  int64_t rows = out.shape[out.rank() - 2];
  std::array<int64_t, 4> row_strides = {RowStride(left), 0, RowStride(residual), RowStride(out)};
  while (!batches.shape.empty()) {
    const int axis = batches.shape.size() - 1;
    std::array<int64_t, 4> steps = {};
    for (int i = 0; i < 4; ++i) steps[i] = batches.strides[i][axis];
    if (rows == 1 && steps[Batches::kRight] == 0) {
      row_strides = steps;
    } else if (batches.shape[axis] != 1 &&
               !std::ranges::equal(steps, row_strides, {}, {},
                                   [=](int64_t s) { return s * rows; })) {
      break;
    }
    rows *= batches.shape[axis];
    batches.shape.pop_back();
  }

  if (rows == 1 && left.Has(Layout::kUnitInner))
    return PrepareRows(problem, panels, batches, std::move(weights));

  // A transposed left factor is read one value at a time.
  std::vector<Segment> segments;
  if (!left.Has(Layout::kUnitInner)) {
    segments.resize(panels.depth());
    for (int64_t k = 0; k < panels.depth(); ++k) segments[k] = {k * left.strides.back(), 1};
  }
  const int64_t count = ElementCount(batches.shape);
  Gemm gemm(panels, RowGrid::Matrix(rows, row_strides[Batches::kLeft]), segments,
            row_strides[Batches::kResidual], row_strides[Batches::kOut],
            Finish::Of(op.activation, problem.handle.isa),
            static_cast<int>(CeilDiv(problem.handle.threads, count)));

  return [count, batches, weights = std::move(weights), gemm = std::move(gemm)](const Args& args) {
    const float* packed = weights.Get(args);
    const int64_t tasks = gemm.task_count();
    args.handle.ParallelFor(count * tasks, [&](int64_t task, int) {
      const std::array<int64_t, 4> at = batches.OffsetsOf(task / tasks);
      gemm.RunTask(task % tasks, {args.input(0) + at[Batches::kLeft], packed + at[Batches::kRight],
                                  args.input(kBiasInput),
                                  Advanced(args.input(kResidualInput), at[Batches::kResidual]),
                                  args.output() + at[Batches::kOut]});
    });
  };
}

const Register<MatMul> kPackedGemm({
    .name = "packed_gemm",
    .decline = DeclineUnlessFloat32,
    .input_layout =
        [](const Problem& problem, int input) {
          const bool any = input == 1 || (input == 0 && problem.op.Get<MatMul>().transpose_a);
          return any ? Layout::kAny : Layout::kUnitInner;
        },
    .output_layout = Layout::kUnitInner,
    .in_place_inputs = 1 << kResidualInput,
    .workspace =
        [](const Problem& problem) {
          return Weights::WorkspaceBytes(
              problem.inputs[1],
              PackedFloats(problem, problem.op.Get<MatMul>().Right(problem.inputs)));
        },
    .prepare = Prepare,
});

}  // namespace
}  // namespace relite::cpu
