#include "dnn/cpu/elemwise.h"

#include <numeric>
#include <utility>

#include "dnn/cpu/common.h"
#include "dnn/cpu/elemwise_kernel.h"
#include "dnn/cpu/strided_copy.h"

namespace relite::cpu {
namespace {

constexpr int64_t kBlockElements = 2048;  // Stays in L1 for the activation's pass.
constexpr int64_t kWidestVector = 16;
constexpr int64_t kStagedElements = 1024;  // Also holds any tiled pattern.
constexpr int64_t kTransposedColumns = 32;

using Staging = std::array<std::array<float, kStagedElements>, kMostLoopOperands>;

bool Selects(const Problem& problem) {
  return problem.op.Get<Elemwise>().mode == Elemwise::Mode::kSelect;
}

class ElemwiseLoop {
 public:
  explicit ElemwiseLoop(const Problem& problem)
      : nest_(ElemwiseNest(problem.inputs, problem.outputs[0])),
        input_count_(problem.inputs.size()),
        selects_(Selects(problem)),
        path_(selects_ ? ElemwisePath::kGathered : PathOf(nest_, input_count_)),
        kernel_(ElemwiseKernelFor(problem.handle.isa, problem.op.Get<Elemwise>().mode)),
        finish_(Finish::Of(problem.op.Get<Elemwise>().activation, problem.handle.isa)),
        isa_(problem.handle.isa) {
    if (path_ != ElemwisePath::kGathered) return;
    most_columns_ = most_elements_ = kStagedElements;
    // An input in another order is transposed a block at a time.
    for (int operand = 1 + selects_; operand <= input_count_; ++operand) {
      if (std::abs(ColumnStride(operand)) <= 1) continue;
      nest_.RaiseUnitStride(operand);
      if (nest_.rows().strides[operand] != 1) continue;
      most_columns_ =
          kTransposedColumns *
          std::max<int64_t>(kStagedElements / kTransposedColumns / nest_.rows().count, 1);
      break;
    }
  }

  void operator()(const Args& args) const {
    const double cycles = finish_.pass != nullptr || path_ == ElemwisePath::kGathered ? 1 : 0.25;
    nest_.ParallelBlocks(
        args.handle, most_columns_, most_elements_, cycles, [&](const Block& block) {
          ElemwiseRows job = {.out = args.output() + block.offsets[0],
                              .out_stride = nest_.rows().strides[0],
                              .rows = block.rows,
                              .columns = block.columns};
          for (int i = selects_; i < input_count_; ++i) {
            job.inputs[i] = {args.input(i) + block.offsets[i + 1], nest_.rows().strides[i + 1],
                             ColumnStride(i + 1) == 0};
          }
          if (path_ == ElemwisePath::kRows) kernel_(job, finish_);
          if (path_ == ElemwisePath::kTiledPattern) RunTiled(job);
          if (path_ == ElemwisePath::kGathered)
            RunGathered(job, selects_ ? args.input<uint8_t>(0) + block.offsets[1] : nullptr);
        });
  }

 private:
  int64_t ColumnStride(int operand) const { return nest_.columns().strides[operand]; }

  void RunTiled(ElemwiseRows job) const {
    const int64_t period = job.columns;
    const int64_t total = job.rows * period;
    // Whole patterns and whole vectors, and enough of them to pay for starting a row.
    const int64_t width = RoundUp(4 * kWidestVector, std::lcm(period, kWidestVector));
    Staging patterns;
    for (int i = 0; i < input_count_; ++i) {
      ElemwiseRows::Input& input = job.inputs[i];
      if (input.row_stride != 0) {
        input.row_stride = width;
      } else if (!input.repeats) {
        for (int64_t first = 0; first < width; first += period)
          std::copy_n(input.data, period, &patterns[i][first]);
        input.data = patterns[i].data();
      }
    }
    job.out_stride = job.columns = width;
    job.rows = total / width;
    kernel_(job, finish_);

    for (int i = 0; i < input_count_; ++i)
      job.inputs[i].data += job.rows * job.inputs[i].row_stride;
    job.out += job.rows * width;
    job.rows = 1;
    job.columns = total % width;
    if (job.columns > 0) kernel_(job, finish_);
  }

  // Stages a dense copy of each operand that is neither contiguous nor constant along the rows. A
  // selection's `condition` stands in for input 0.
  void RunGathered(ElemwiseRows job, const uint8_t* condition) const {
    Staging staged;
    if (condition != nullptr) {
      const int64_t stride = ColumnStride(1);
      const int64_t columns = stride == 0 ? 1 : job.columns;
      for (int64_t row = 0; row < job.rows; ++row) {
        const uint8_t* from = condition + row * nest_.rows().strides[1];
        float* to = &staged[0][row * columns];
        if (stride == 1) std::copy_n(from, columns, to);
        for (int64_t i = 0; stride != 1 && i < columns; ++i) to[i] = from[i * stride];
      }
      job.inputs[0] = {staged[0].data(), columns, stride == 0};
    }
    for (int i = condition != nullptr; i < input_count_; ++i) {
      ElemwiseRows::Input& input = job.inputs[i];
      const int64_t stride = ColumnStride(i + 1);
      if (stride == 0 || stride == 1) continue;
      CopyFloats(isa_, {job.rows, job.columns, input.row_stride, stride, job.columns, 1},
                 input.data, staged[i].data());
      input = {staged[i].data(), job.columns, false};
    }
    const CopyPlane delivery = {job.rows, job.columns,    job.columns,
                                1,        job.out_stride, ColumnStride(0)};
    float* const out = job.out;
    if (ColumnStride(0) != 1) {
      job.out = staged.back().data();
      job.out_stride = job.columns;
    }
    const auto continues = [&](const ElemwiseRows::Input& input) {
      return input.row_stride == (input.repeats ? 0 : job.columns);
    };
    if (job.out_stride == job.columns &&
        std::all_of(job.inputs.begin(), job.inputs.begin() + input_count_, continues))
      job.columns *= std::exchange(job.rows, 1);
    kernel_(job, finish_);
    if (job.out != out) CopyFloats(isa_, delivery, job.out, out);
  }

  LoopNest nest_;
  int input_count_;
  bool selects_;
  ElemwisePath path_;
  ElemwiseKernel kernel_;
  Finish finish_;
  Isa isa_;
  int64_t most_columns_ = kBlockElements;
  int64_t most_elements_ = kBlockElements;
};

const char* Decline(const Problem& problem) {
  // The last input has the type of the arithmetic, since a selection's first is bool.
  if (problem.inputs.back().dtype != DType::kF32 || problem.outputs[0].dtype != DType::kF32)
    return "takes only float32";
  if (problem.outputs[0].count() == 0) return "takes no empty input";
  const Elemwise::Mode mode = problem.op.Get<Elemwise>().mode;
  return ElemwiseKernelFor(problem.handle.isa, mode) != nullptr ? nullptr
                                                                : "has no kernel for this mode";
}

const Register<Elemwise> kVectorized({
    .name = "vectorized",
    .decline = Decline,
    .in_place_inputs = 0b1111,
    .prepare = [](const Problem& problem) -> Kernel { return ElemwiseLoop(problem); },
});

}  // namespace

LoopNest ElemwiseNest(Operands inputs, const Operand& output) {
  std::vector<Dims> strides = {output.strides};
  for (const Operand& input : inputs)
    strides.push_back(BroadcastStrides(input.shape, input.strides, output.shape));
  return {output.shape, strides};
}

ElemwisePath PathOf(const LoopNest& nest, int input_count) {
  const Loop& columns = nest.columns();
  const Loop& rows = nest.rows();
  if (columns.strides[0] != 1) return ElemwisePath::kGathered;
  bool can_tile = columns.count < kWidestVector && rows.strides[0] == columns.count;
  for (int i = 1; i <= input_count; ++i) {
    if (columns.strides[i] != 0 && columns.strides[i] != 1) return ElemwisePath::kGathered;
    can_tile &=
        rows.strides[i] == 0 || (columns.strides[i] == 1 && rows.strides[i] == columns.count);
  }
  return can_tile ? ElemwisePath::kTiledPattern : ElemwisePath::kRows;
}

}  // namespace relite::cpu
