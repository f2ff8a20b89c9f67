// ArgReduce and Cumulate, which walk one axis in order.
#include <cmath>

#include "dnn/cpu/common.h"
#include "dnn/cpu/reduce_kernel.h"
#include "dnn/cpu/strided_copy.h"

namespace relite::cpu {
namespace {

enum Side { kX, kY };

// Walks that go side by side.
constexpr int64_t kMostColumns = 256;

// Over the starts of the walks along `axis`.
LoopNest StartsOf(const Operand& x, int axis, const Dims& y_strides) {
  Dims shape = x.shape;
  shape[axis] = 1;
  return {shape, std::array{x.strides, y_strides}};
}

// Calls body(x, y, columns) for runs of walks that lie along the nest's columns.
template <typename X, typename Y>
void ForEachRun(const LoopNest& nest, int64_t length, const Args& args, const auto& body) {
  nest.ParallelBlocks(
      args.handle, kMostColumns, kMostColumns, length / 2.0 + 4, [&](const Block& block) {
        for (int64_t row = 0; row < block.rows; ++row) {
          body(args.input<X>(0) + block.offsets[kX] + row * nest.rows().strides[kX],
               args.output<Y>() + block.offsets[kY] + row * nest.rows().strides[kY], block.columns);
        }
      });
}

// Short contiguous searches are transposed first, so that each lane takes one.
void Search(ArgKernel kernel, Isa isa, const ArgSearch& search, const float* values, int64_t count,
            int32_t* found) {
  constexpr int64_t kShort = 48, kTogether = 64;
  if (search.step != 1 || search.length > kShort || count < kTogether)
    return kernel(search, values, count, found);
  alignas(kAlignment) std::array<float, kShort * kTogether> block;
  for (int64_t first = 0; first < count; first += kTogether) {
    const int64_t columns = std::min(kTogether, count - first);
    CopyFloats(isa, {search.length, columns, 1, search.spacing, kTogether, 1},
               values + first * search.spacing, block.data());
    kernel({search.length, kTogether, 1, search.smallest, search.last_wins}, block.data(), columns,
           found + first);
  }
}

Kernel PrepareArgReduce(const Problem& problem) {
  const auto& op = problem.op.Get<ArgReduce>();
  const Operand& x = problem.inputs[0];
  const Operand& y = problem.outputs[0];
  const int axis = NormalizeAxis(op.axis, x.rank());
  Dims kept = x.shape;
  kept[axis] = 1;
  const LoopNest nest = StartsOf(x, axis, *ReshapeStrides(y.shape, y.strides, kept));
  const ArgSearch search = {x.shape[axis], x.strides[axis], nest.columns().strides[kX], op.smallest,
                            op.last_wins};
  return [nest, search, isa = problem.handle.isa](const Args& args) {
    ForEachRun<float, int64_t>(
        nest, search.length, args, [&](const float* from, int64_t* to, int64_t columns) {
          std::array<int32_t, kMostColumns> found;
          Search(ArgKernelFor(isa), isa, search, from, columns, found.data());
          for (int64_t i = 0; i < columns; ++i) to[i * nest.columns().strides[kY]] = found[i];
        });
  };
}

const Register<ArgReduce> kArgReduce({
    .name = "vectorized",
    .decline = [](const Problem& problem) -> const char* {
      const Operand& x = problem.inputs[0];
      if (x.dtype != DType::kF32 || x.count() == 0) return "takes only float32, and no empty input";
      return x.shape[NormalizeAxis(problem.op.Get<ArgReduce>().axis, x.rank())] > INT32_MAX
                 ? "takes only extents of 31 bits"
                 : nullptr;
    },
    .prepare = PrepareArgReduce,
});

// Sums in a `Total`, which is unsigned for integers so that they wrap.
template <typename T, typename Total>
Kernel PrepareSums(const Problem& problem) {
  const Operand& x = problem.inputs[0];
  const Operand& y = problem.outputs[0];
  const int axis = NormalizeAxis(problem.inputs[1].value.ToInts()[0], x.rank());
  return
      [op = problem.op.Get<Cumulate>(), nest = StartsOf(x, axis, y.strides), length = x.shape[axis],
       x_step = x.strides[axis], y_step = y.strides[axis]](const Args& args) {
        const PerOperand& across = nest.columns().strides;
        const auto add = [&](Total& total, const T* from, T* to, int64_t i) {
          const int64_t position = op.reverse ? length - 1 - i : i;
          const Total before = total;
          total += static_cast<Total>(from[position * x_step]);
          to[position * y_step] = static_cast<T>(op.exclusive ? before : total);
        };
        ForEachRun<T, T>(nest, length, args, [&](const T* from, T* to, int64_t columns) {
          if (columns == 1 || std::abs(x_step) < std::abs(across[kX])) {
            for (int64_t c = 0; c < columns; ++c) {
              Total total = 0;
              for (int64_t i = 0; i < length; ++i)
                add(total, from + c * across[kX], to + c * across[kY], i);
            }
            return;
          }
          std::array<Total, kMostColumns> totals = {};
          for (int64_t i = 0; i < length; ++i) {
            if constexpr (std::is_same_v<T, float>) {
              if (across[kX] == 1 && across[kY] == 1) {
                const int64_t position = op.reverse ? length - 1 - i : i;
                AddRowKernelFor(args.handle.isa)(from + position * x_step, columns, op.exclusive,
                                                 totals.data(), to + position * y_step);
                continue;
              }
            }
            for (int64_t c = 0; c < columns; ++c)
              add(totals[c], from + c * across[kX], to + c * across[kY], i);
          }
        });
      };
}

const Register<Cumulate> kCumulate({
    .name = "running_sums",
    .decline = [](const Problem& problem) -> const char* {
      const Operand& x = problem.inputs[0];
      if (problem.op.Get<Cumulate>().product || !problem.inputs[1].value)
        return "only sums, along a constant axis";
      if (x.count() == 0) return "takes no empty input";
      return x.dtype == DType::kF32 || x.dtype == DType::kI32 || x.dtype == DType::kI64
                 ? nullptr
                 : "takes only float32, int32 and int64";
    },
    .in_place_inputs = 1,
    .prepare =
        [](const Problem& problem) {
          const DType dtype = problem.inputs[0].dtype;
          if (dtype == DType::kF32) return PrepareSums<float, double>(problem);
          return dtype == DType::kI32 ? PrepareSums<int32_t, uint32_t>(problem)
                                      : PrepareSums<int64_t, uint64_t>(problem);
        },
});

}  // namespace
}  // namespace relite::cpu
