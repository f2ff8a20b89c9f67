// The element-wise modes of which masks and positions are made: those that give bool, and the
// arithmetic of integers.
#include <functional>

#include "dnn/core/algorithm.h"
#include "dnn/cpu/elemwise.h"
#include "dnn/ops/elemwise.h"

namespace relite::cpu {
namespace {

using Mode = Elemwise::Mode;

// Along one loop of a nest whose operands are the output, x and y.
using RowKernel = void (*)(const Loop& loop, const void* x, const void* y, void* out);

template <typename T>
auto ValueOf(T stored) {
  if constexpr (std::is_same_v<T, Bool>) {
    return stored.byte != 0;
  } else {
    return stored;
  }
}

template <typename T, typename Test, typename Result = uint8_t>
void Row(const Loop& loop, const void* left, const void* right, void* result) {
  const auto run = [count = loop.count, x = static_cast<const T*>(left),
                    y = static_cast<const T*>(right), out = static_cast<Result*>(result)](
                       int64_t out_step, int64_t x_step, int64_t y_step) {
    for (int64_t i = 0; i < count; ++i)
      out[i * out_step] = Test()(ValueOf(x[i * x_step]), ValueOf(y[i * y_step]));
  };
  const PerOperand& steps = loop.strides;
  // With constant steps, the compiler vectorizes the loop.
  if (steps[0] == 1 && steps[1] == 1 && steps[2] == 1) return run(1, 1, 1);
  if (steps[0] == 1 && steps[1] == 1 && steps[2] == 0) return run(1, 1, 0);
  if (steps[0] == 1 && steps[1] == 0 && steps[2] == 1) return run(1, 0, 1);
  run(steps[0], steps[1], steps[2]);
}

template <typename T>
RowKernel Comparison(Mode mode) {
  if (mode == Mode::kLess) return Row<T, std::less<>>;
  if (mode == Mode::kLessEqual) return Row<T, std::less_equal<>>;
  return mode == Mode::kEqual ? Row<T, std::equal_to<>> : nullptr;
}

// T is unsigned, so that it wraps around.
template <typename T>
RowKernel Arithmetic(Mode mode) {
  if (mode == Mode::kAdd) return Row<T, std::plus<>, T>;
  if (mode == Mode::kSub) return Row<T, std::minus<>, T>;
  return mode == Mode::kMul ? Row<T, std::multiplies<>, T> : nullptr;
}

struct NotFirst {
  bool operator()(bool x, bool) const { return !x; }
};

RowKernel Logic(Mode mode) {
  if (mode == Mode::kNot) return Row<Bool, NotFirst>;
  if (mode == Mode::kAnd) return Row<Bool, std::bit_and<>>;
  if (mode == Mode::kOr) return Row<Bool, std::bit_or<>>;
  return mode == Mode::kXor ? Row<Bool, std::bit_xor<>> : nullptr;
}

RowKernel KernelFor(const Problem& problem) {
  const Mode mode = problem.op.Get<Elemwise>().mode;
  const DType dtype = problem.inputs[0].dtype;
  if (problem.op.Get<Elemwise>().activation) return nullptr;
  if (problem.outputs[0].dtype == DType::kI32) return Arithmetic<uint32_t>(mode);
  if (problem.outputs[0].dtype == DType::kI64) return Arithmetic<uint64_t>(mode);
  if (dtype == DType::kF32) return Comparison<float>(mode);
  if (dtype == DType::kI32) return Comparison<int32_t>(mode);
  if (dtype == DType::kI64) return Comparison<int64_t>(mode);
  return dtype == DType::kBool ? Logic(mode) : nullptr;
}

Kernel Prepare(const Problem& problem) {
  const int second = problem.inputs.size() - 1;  // A lone input serves as both.
  const std::array inputs = {problem.inputs[0], problem.inputs[second]};
  return [second, nest = ElemwiseNest(inputs, problem.outputs[0]), size = SizeOf(inputs[0].dtype),
          out_size = SizeOf(problem.outputs[0].dtype),
          kernel = KernelFor(problem)](const Args& args) {
    constexpr int64_t kBlockElements = 4096;
    nest.ParallelBlocks(args.handle, kBlockElements, kBlockElements, 0.5, [&](const Block& block) {
      for (int64_t row = 0; row < block.rows; ++row) {
        const auto offset = [&](int i) { return block.offsets[i] + row * nest.rows().strides[i]; };
        kernel({block.columns, nest.columns().strides}, args.input<std::byte>(0) + offset(1) * size,
               args.input<std::byte>(second) + offset(2) * size,
               args.output<std::byte>() + offset(0) * out_size);
      }
    });
  };
}

const Register<Elemwise> kPredicates({
    .name = "predicates",
    .decline = [](const Problem& problem) -> const char* {
      return KernelFor(problem) != nullptr
                 ? nullptr
                 : "takes only comparisons, logic, and sums and products of integers";
    },
    .prepare = Prepare,
});

}  // namespace
}  // namespace relite::cpu
