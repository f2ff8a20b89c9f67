#include "dnn/cpu/reduction.h"

#include <cmath>

#include "dnn/cpu/common.h"

namespace relite::cpu {
namespace {

enum Side { kX, kY };

// Results that are gathered together.
constexpr int64_t kMostColumns = 256;
// Partial results move into a double this often, so that a long sum loses no accuracy.
constexpr int64_t kRowsPerPart = 512;
constexpr int64_t kValuesPerPart = 8192;

// The shape with only the reduced axes, or only the others.
Dims Part(Dims shape, const Dims& axes, bool reduced) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axes.contains(axis) != reduced) shape[axis] = 1;
  }
  return shape;
}

LoopNest KeptNest(const Operand& x, const Dims& axes, const Operand& y) {
  const Dims shape = Part(x.shape, axes, false);
  return {shape, std::array{x.strides, *ReshapeStrides(y.shape, y.strides, shape)}};
}

const Register<Reduce> kVectorized({
    .name = "vectorized",
    .decline = DeclineUnlessFloat32,
    .prepare = [](const Problem& problem) -> Kernel {
      const auto& op = problem.op.Get<Reduce>();
      const Operand& x = problem.inputs[0];
      return [reduction = Reduction(op.mode, x, op.ReducedAxes(problem.inputs), problem.outputs[0],
                                    problem.handle.isa)](const Args& args) {
        reduction.Run(args.handle, args.input(0), args.output());
      };
    },
});

}  // namespace

Reduction::Reduction(Reduce::Mode mode, const Operand& x, const Dims& axes, const Operand& y,
                     Isa isa)
    : mode_(mode),
      kernels_(ReduceKernels::For(isa, mode)),
      kept_(KeptNest(x, axes, y)),
      reduced_(Part(x.shape, axes, true), std::array{x.strides}),
      length_(x.count() / y.count()),
      scale_(mode == Reduce::Mode::kMean ? 1.0 / length_ : 1.0) {}

double Reduction::Join(double total, float part) const {
  if (mode_ == Reduce::Mode::kMax) return part > total || std::isnan(part) ? part : total;
  if (mode_ == Reduce::Mode::kMin) return part < total || std::isnan(part) ? part : total;
  return mode_ == Reduce::Mode::kProduct ? total * part : total + part;
}

// One result from contiguous runs.
void Reduction::ReduceRows(const float* x, float* y) const {
  double total = kernels_.identity;
  reduced_.ForEachBlock(kValuesPerPart, kValuesPerPart, [&](const Block& block) {
    for (int64_t row = 0; row < block.rows; ++row) {
      total = Join(total, kernels_.row(x + block.offsets[kX] + row * reduced_.rows().strides[kX],
                                       block.columns));
    }
  });
  *y = static_cast<float>(total * scale_);
}

// Several results whose inputs lie side by side.
void Reduction::ReduceColumns(const float* x, int64_t columns, float* y) const {
  std::array<double, kMostColumns> totals;
  std::array<float, kMostColumns> parts;
  std::fill_n(totals.begin(), columns, kernels_.identity);
  reduced_.ForEachBlock(kRowsPerPart, kRowsPerPart, [&](const Block& block) {
    std::fill_n(parts.begin(), columns, kernels_.identity);
    for (int64_t row = 0; row < block.rows; ++row) {
      kernels_.columns(x + block.offsets[kX] + row * reduced_.rows().strides[kX], block.columns,
                       reduced_.columns().strides[kX], columns, parts.data());
    }
    for (int64_t i = 0; i < columns; ++i) totals[i] = Join(totals[i], parts[i]);
  });
  for (int64_t i = 0; i < columns; ++i)
    y[i * kept_.columns().strides[kY]] = static_cast<float>(totals[i] * scale_);
}

void Reduction::Run(const Handle& handle, const float* x, float* y) const {
  const PerOperand& across = kept_.columns().strides;
  const PerOperand& down = kept_.rows().strides;
  const bool side_by_side = across[kX] == 1 && kept_.columns().count > 1;
  const bool contiguous = reduced_.columns().strides[kX] == 1;
  // Whole cache lines for each thread.
  const int64_t share =
      RoundUp(CeilDiv(kept_.columns().count, handle.threads), side_by_side ? 16 : 1);
  const int64_t most_columns = std::min(share, kMostColumns);
  kept_.ParallelBlocks(
      handle, most_columns, most_columns, length_ / 8.0 + 4, [&](const Block& block) {
        for (int64_t row = 0; row < block.rows; ++row) {
          const float* from = x + block.offsets[kX] + row * down[kX];
          float* to = y + block.offsets[kY] + row * down[kY];
          if (side_by_side) {
            ReduceColumns(from, block.columns, to);
            continue;
          }
          for (int64_t i = 0; i < block.columns; ++i) {
            contiguous ? ReduceRows(from + i * across[kX], to + i * across[kY])
                       : ReduceColumns(from + i * across[kX], 1, to + i * across[kY]);
          }
        }
      });
}

}  // namespace relite::cpu
