#include "dnn/cpu/strided_copy.h"

#include <cstring>

#include "dnn/core/algorithm.h"
#include "dnn/ops/elemwise.h"

namespace relite::cpu {
namespace {

enum Side { kTo, kFrom };

// Both sides of a block fit in L1.
constexpr int64_t kBlockElements = 2048;
// A transposition reads one cache line for each column, and comes back to it for the next row.
constexpr int64_t kTransposedColumns = 32;
// Up to this many runs are woven or unwoven without a transposition.
constexpr int64_t kMostWays = 4;
// Pays for the start of a block on its own.
constexpr int64_t kLongRow = 256;

template <int kSize>
void CopyElements(const CopyPlane& plane, const void* source, void* destination) {
  const CopyPlane p = plane;
  for (int64_t row = 0; row < p.rows; ++row) {
    const std::byte* from = static_cast<const std::byte*>(source) + row * p.from_row * kSize;
    std::byte* to = static_cast<std::byte*>(destination) + row * p.to_row * kSize;
    if (p.from_column == 1 && p.to_column == 1) {
      std::memcpy(to, from, p.columns * kSize);
      continue;
    }
    for (int64_t i = 0; i < p.columns; ++i)
      std::memcpy(to + i * p.to_column * kSize, from + i * p.from_column * kSize, kSize);
  }
}

// The channel shuffle of a quantized network, in a loop that compilers vectorize.
void InterleaveBytePairs(const CopyPlane& plane, const void* source, void* destination) {
  const auto* __restrict from = static_cast<const uint8_t*>(source);
  auto* __restrict to = static_cast<uint8_t*>(destination);
  constexpr int64_t kRun = 16;
  const CopyPlane p = plane;
  for (int64_t next = 0; next < p.rows; next += kRun) {
    const int64_t first = std::min(next, p.rows - kRun);
    for (int64_t row = first; row < first + kRun; ++row) {
      to[2 * row] = from[row];
      to[2 * row + 1] = from[p.from_column + row];
    }
  }
}

CopyKernel ScalarCopyFor(int64_t size) {
  if (size <= 2) return size == 1 ? CopyElements<1> : CopyElements<2>;
  return size == 4 ? CopyElements<4> : CopyElements<8>;
}

const Register<Copy> kBlockedCopy({
    .name = "blocked_copy",
    .prepare = [](const Problem& problem) -> Kernel {
      const Operand& from = problem.inputs[0];
      return [copy = StridedCopy(from, from.strides, problem.outputs[0].strides,
                                 problem.handle.isa)](const Args& args) {
        copy.Run(args.handle, args.input<void>(0), args.output<void>());
      };
    },
});

}  // namespace

CopyKernel CopyKernelFor(Isa isa, int64_t element_size, const CopyPlane& plane) {
  if (element_size == 1 && plane.columns == 2 && plane.rows >= 16 && plane.from_row == 1 &&
      plane.to_row == 2 && plane.to_column == 1) {
    return InterleaveBytePairs;
  }
  const CopyKernel vector = element_size == 4 ? VectorCopyFor(isa, plane) : nullptr;
  return vector != nullptr ? vector : ScalarCopyFor(element_size);
}

StridedCopy::StridedCopy(const TensorType& type, const Dims& from_strides, const Dims& to_strides,
                         Isa isa)
    : nest_(type.shape, std::array{to_strides, from_strides}),
      element_size_(SizeOf(type.dtype)),
      isa_(isa) {
  const int64_t step = std::abs(nest_.columns().strides[kFrom]);
  if (step > 1) nest_.RaiseUnitStride(kFrom);
  const bool is_short = nest_.rows().count <= kMostWays;
  const bool deinterleaves = nest_.rows().strides[kFrom] == 1 && nest_.rows().count == step;
  const bool transposes = step > kMostWays && nest_.rows().strides[kFrom] == 1;
  if (is_short && !deinterleaves && !transposes && nest_.columns().count < kLongRow)
    nest_.RaiseLongLoop(kMostWays + 1);
  most_columns_ = kBlockElements;
  if (nest_.rows().strides[kFrom] == 1 && step > 1) {
    most_columns_ = std::max(kBlockElements / nest_.rows().count / kTransposedColumns, int64_t{1}) *
                    kTransposedColumns;
  }
}

CopyPlane StridedCopy::PlaneOf(int64_t rows, int64_t columns) const {
  return {rows,
          columns,
          nest_.rows().strides[kFrom],
          nest_.columns().strides[kFrom],
          nest_.rows().strides[kTo],
          nest_.columns().strides[kTo]};
}

void StridedCopy::Run(const Handle& handle, const void* from, void* to) const {
  const CopyPlane whole = PlaneOf(nest_.rows().count, nest_.columns().count);
  const CopyKernel for_whole = CopyKernelFor(isa_, element_size_, whole);
  const double cycles = for_whole == ScalarCopyFor(element_size_) ? 1 : 0.25;
  nest_.ParallelBlocks(handle, most_columns_, kBlockElements, cycles, [&](const Block& block) {
    const CopyPlane plane = PlaneOf(block.rows, block.columns);
    const bool is_whole = plane.rows == whole.rows && plane.columns == whole.columns;
    (is_whole ? for_whole : CopyKernelFor(isa_, element_size_, plane))(
        plane, static_cast<const std::byte*>(from) + block.offsets[kFrom] * element_size_,
        static_cast<std::byte*>(to) + block.offsets[kTo] * element_size_);
  });
}

}  // namespace relite::cpu
