// Element-wise float16 arithmetic: blocks are widened, computed by the float32 kernels and rounded,
// all in the L1 cache.
#include "dnn/core/algorithm.h"
#include "dnn/cpu/elemwise.h"
#include "dnn/cpu/elemwise_kernel.h"
#include "dnn/cpu/half_kernel.h"
#include "dnn/ops/halves.h"

namespace relite::cpu {
namespace {

using Mode = Elemwise::Mode;
using Kind = Activation::Kind;

constexpr int64_t kBlockElements = 1024;
using Floats = std::array<float, kBlockElements>;

// Other modes' kernels approximate, and their last bit can decide a rounding.
bool HasExactKernel(Mode mode) {
  using enum Elemwise::Mode;
  constexpr std::array kExact = {kIdentity, kAbs,   kNegate, kSqrt,   kReciprocal,
                                 kAdd,      kSub,   kMul,    kDiv,    kMax,
                                 kMin,      kPRelu, kClip,   kMulAdd, kMulAdd4};
  return std::ranges::count(kExact, mode) > 0;
}

class HalfLoop {
 public:
  explicit HalfLoop(const Problem& problem)
      : op_(problem.op.Get<InHalves<Elemwise>>()),
        nest_(ElemwiseNest(problem.inputs, problem.outputs[0])),
        halves_(HalfKernels::For(problem.handle.isa)),
        rounds_products_(RoundsProducts(op_.mode, problem.inputs)),
        clamps_(op_.mode != Mode::kExp && op_.activation.kind <= Kind::kClamp),
        finish_(clamps_ ? Finish::Of(op_.activation, problem.handle.isa) : kNoFinish),
        multiply_(ElemwiseKernelFor(problem.handle.isa, Mode::kMul)),
        kernel_(ElemwiseKernelFor(problem.handle.isa, rounds_products_         ? Mode::kAdd
                                                      : op_.mode == Mode::kExp ? Mode::kIdentity
                                                                               : op_.mode)) {}

  void operator()(const Args& args) const {
    nest_.ParallelBlocks(args.handle, kBlockElements, kBlockElements, clamps_ ? 0.5 : 15,
                         [&](const Block& block) { Run(args, block); });
  }

 private:
  void Run(const Args& args, const Block& block) const {
    std::array<Floats, 4> inputs;
    std::array<Floats, 2> products;
    Floats result;
    ElemwiseRows job = {.out = result.data(),
                        .out_stride = block.columns,
                        .rows = block.rows,
                        .columns = block.columns};
    for (int i = 0; i < op_.InputCount(); ++i)
      job.inputs[i] =
          Widen(args.input<_Float16>(i) + block.offsets[i + 1], i + 1, block, inputs[i]);
    if (rounds_products_) {
      job.inputs[0] = RoundedProduct(job, 0, products[0]);
      job.inputs[1] =
          op_.mode == Mode::kMulAdd ? job.inputs[2] : RoundedProduct(job, 2, products[1]);
    }
    kernel_(job, finish_);
    if (!clamps_) {
      for (float& x : std::span(result).first(block.rows * block.columns)) {
        if (op_.mode == Mode::kExp) x = static_cast<float>(std::exp(double{x}));
        x = ActivateInFloats(op_.activation, x);
      }
    }
    Deliver(result, block, args.output<_Float16>() + block.offsets[0]);
  }

  // What repeats is widened once.
  ElemwiseRows::Input Widen(const _Float16* from, int operand, const Block& block,
                            Floats& to) const {
    const int64_t row_stride = nest_.rows().strides[operand];
    const int64_t stride = nest_.columns().strides[operand];
    const int64_t rows = row_stride == 0 ? 1 : block.rows,
                  columns = stride == 0 ? 1 : block.columns;
    if (stride == 1 && (rows == 1 || row_stride == columns)) {
      halves_.widen(from, rows * columns, to.data());
    } else {
      std::array<_Float16, kBlockElements> gathered;
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t i = 0; i < columns; ++i)
          gathered[row * columns + i] = from[row * row_stride + i * stride];
      }
      halves_.widen(gathered.data(), rows * columns, to.data());
    }
    return {to.data(), row_stride == 0 ? 0 : columns, stride == 0};
  }

  ElemwiseRows::Input RoundedProduct(ElemwiseRows job, int first, Floats& product) const {
    job.inputs = {job.inputs[first], job.inputs[first + 1]};
    job.out = product.data();
    multiply_(job, kNoFinish);
    std::array<_Float16, kBlockElements> rounded;
    halves_.round(product.data(), job.rows * job.columns, rounded.data());
    halves_.widen(rounded.data(), job.rows * job.columns, product.data());
    return {product.data(), job.columns, false};
  }

  void Deliver(const Floats& result, const Block& block, _Float16* out) const {
    const int64_t row_stride = nest_.rows().strides[0], stride = nest_.columns().strides[0];
    const int64_t count = block.rows * block.columns;
    if (stride == 1 && (block.rows == 1 || row_stride == block.columns))
      return halves_.round(result.data(), count, out);
    std::array<_Float16, kBlockElements> rounded;
    halves_.round(result.data(), count, rounded.data());
    for (int64_t row = 0; row < block.rows; ++row) {
      for (int64_t i = 0; i < block.columns; ++i)
        out[row * row_stride + i * stride] = rounded[row * block.columns + i];
    }
  }

  Elemwise op_;
  LoopNest nest_;
  HalfKernels halves_;
  bool rounds_products_;
  bool clamps_;  // Whether the kernel does all. If not, a scalar loop follows it.
  Finish finish_;
  ElemwiseKernel multiply_;
  ElemwiseKernel kernel_;
};

const Register<InHalves<Elemwise>> kElemwise({
    .name = "vectorized",
    .decline = [](const Problem& problem) -> const char* {
      if (problem.outputs[0].count() == 0) return "takes no empty input";
      const Mode mode = problem.op.Get<InHalves<Elemwise>>().mode;
      return HasExactKernel(mode) || mode == Mode::kExp ? nullptr : "has no kernel for this mode";
    },
    .in_place_inputs = 0b1111,
    .prepare = [](const Problem& problem) -> Kernel { return HalfLoop(problem); },
});

const Register<InHalves<Cast>> kCast({
    .name = "vectorized",
    .input_layout = [](const Problem&, int) { return Layout::kCompact; },
    .output_layout = Layout::kCompact,
    .prepare = [](const Problem& problem) -> Kernel {
      return [round = HalfKernels::For(problem.handle.isa).round,
              count = problem.outputs[0].count()](const Args& args) {
        args.handle.ParallelRanges(CeilDiv(count, kBlockElements), kBlockElements / 8,
                                   [&](int64_t first, int64_t last, int) {
                                     const int64_t begin = first * kBlockElements;
                                     round(args.input(0) + begin,
                                           std::min(last * kBlockElements, count) - begin,
                                           args.output<_Float16>() + begin);
                                   });
      };
    },
});

}  // namespace
}  // namespace relite::cpu
